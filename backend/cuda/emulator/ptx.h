// An interpreter of the PTX that the backend appends to a module: traced functions, and the glue that calls them. Kernels
// themselves are compiled for the host, and come here only when they call one of those.
#pragma once

#include <stdint.h>

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace emulator::ptx {

// A Slot holds a register, a parameter or a literal in its low bytes.
using Slot = uint64_t;

struct Type {
  char kind;  // 'b' for bits, 'i' for integers of either sign, 'f' for floats, 'p' for predicates
  size_t bytes;
};

// Two more kinds of operand are written in brackets: a register with an offset, and the name of a .param.
constexpr Type kAddress = {'a', 8};
constexpr char kParameter = 'm';

struct Function;
struct Instruction;

// A Step runs an instruction, and returns the next one or null. It throws a Fault.
using Step = const Instruction* (*)(const Instruction* i, Slot* slots, Function& f);
using Fault = const char*;

// Operands are numbers of slots, in the order of the text. An address takes two: its base and its offset.
struct Instruction {
  Step step;
  uint32_t operands[4];
};

struct Call {
  Function* callee;
  std::vector<uint32_t> arguments;
};

// Local arrays lie so far apart that no overrun of one reaches the next, and each is aligned no better than it asks.
struct Local {
  static constexpr Slot kSpacing = Slot(1) << 40;

  Slot address;
  std::vector<char> bytes;
};

// No call recurses or waits for another thread, so one set of registers and local memory serves all calls.
struct Function {
  std::vector<Type> parameters;  // which are the first slots
  std::vector<Instruction> code;
  std::vector<Call> calls;
  std::vector<Slot> fresh, slots;  // the former has the literals, and poison in the registers
  std::vector<Local> locals;

  // run takes each argument from the function given its number.
  template <class Argument>
  void run(Argument argument) {
    slots = fresh;
    for (size_t n = 0; n < parameters.size(); n++) slots[n] = argument(n);
    for (Local& local : locals) local.bytes.assign(local.bytes.size(), char(0xff));
    Slot* const first = slots.data();
    for (const Instruction* i = code.data(); i;) i = i->step(i, first, *this);
  }
};

struct Opcode {
  Step step;
  std::vector<Type> operands;
};

// opcodes has every instruction but those that move control, by its name with all modifiers.
const std::map<std::string, Opcode, std::less<>>& opcodes();

struct Module {
  // It throws a std::string if the text has anything that is not known.
  explicit Module(std::string_view text);

  int version, target;  // 80 for .version 8.0, and 70 for .target sm_70
  std::set<std::string, std::less<>> entries;
  std::map<std::string, Function, std::less<>> functions;
};

// running is the module of the kernel that runs, or null if that is a fatbin.
inline Module* running;

}  // namespace emulator::ptx
