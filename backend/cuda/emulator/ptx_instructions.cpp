// What each PTX instruction does, after NVIDIA's "Parallel Thread Execution ISA". Arithmetic on floats is here only with
// .rn, since a card may fuse it otherwise.
#include <math.h>
#include <string.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "grid.h"
#include "ptx.h"

namespace emulator::ptx {
namespace {

using Table = std::map<std::string, Opcode, std::less<>>;

template <class T>
constexpr Type kType = {std::is_same_v<T, bool> ? 'p' : std::is_integral_v<T> ? 'i' : 'f', sizeof(T)};

template <class T>
T get(Slot slot) {
  if constexpr (std::is_same_v<T, bool>) return slot & 1;
  T value;
  memcpy(&value, &slot, sizeof value);
  return value;
}

template <class T>
Slot to_slot(T value) {
  Slot slot = 0;
  memcpy(&slot, &value, sizeof value);
  return slot;
}

template <class... A, class Operation, size_t... n>
auto evaluate(Operation operation, const Instruction* i, const Slot* slots, std::index_sequence<n...>) {
  return operation(get<A>(slots[i->operands[1 + n]])...);
}

// define adds the instruction "name d, a...", which sets d to operation(a...).
template <class D, class... A, class Operation>
void define(Table& table, const std::string& name, Operation operation) {
  static const Operation kept = operation;  // each lambda has a type of its own, and so a copy of this function
  const Step step = [](const Instruction* i, Slot* slots, Function&) {
    slots[i->operands[0]] = to_slot<D>(evaluate<A...>(kept, i, slots, std::index_sequence_for<A...>()));
    return i + 1;
  };
  table[name] = {step, {kType<D>, kType<A>...}};
}

// PTX does not say which NaN a result is, so none keeps its sign or its payload.
template <class T>
T unspecified_nan(T x) {
  return x == x ? x : get<T>(~Slot(0) >> (65 - 8 * sizeof(T)));
}

template <class T>
void define_comparisons(Table& table, const std::string& type) {
  define<bool, T, T>(table, "setp.eq" + type, [](T a, T b) { return a == b; });
  define<bool, T, T>(table, "setp.ne" + type, [](T a, T b) { return a < b || a > b; });  // false of a NaN, unlike !=
  define<bool, T, T>(table, "setp.lt" + type, [](T a, T b) { return a < b; });
  define<bool, T, T>(table, "setp.le" + type, [](T a, T b) { return a <= b; });
  define<bool, T, T>(table, "setp.gt" + type, [](T a, T b) { return a > b; });
  define<bool, T, T>(table, "setp.ge" + type, [](T a, T b) { return a >= b; });
}

template <class T>
void define_float(Table& table, const std::string& type) {
  define_comparisons<T>(table, type);
  define<T, T, T>(table, "add.rn" + type, [](T a, T b) { return unspecified_nan(a + b); });
  define<T, T, T>(table, "sub.rn" + type, [](T a, T b) { return unspecified_nan(a - b); });
  define<T, T, T>(table, "mul.rn" + type, [](T a, T b) { return unspecified_nan(a * b); });
  define<T, T, T>(table, "div.rn" + type, [](T a, T b) { return unspecified_nan(a / b); });
  define<T, T>(table, "sqrt.rn" + type, [](T a) { return unspecified_nan(sqrt(a)); });
  define<T, T>(table, "neg" + type, [](T a) { return unspecified_nan(-a); });
  define<T, T>(table, "abs" + type, [](T a) { return unspecified_nan(fabs(a)); });
  define<T, T>(table, "cvt.rni" + type + type, [](T a) { return unspecified_nan(rint(a)); });
  define<T, T>(table, "cvt.rmi" + type + type, [](T a) { return unspecified_nan(floor(a)); });
  define<T, int32_t>(table, "cvt.rn" + type + ".s32", [](int32_t a) { return T(a); });
  define<int32_t, T>(table, "cvt.rzi.s32" + type, [](T a) {
    return a == a ? int32_t(std::clamp<double>(a, INT32_MIN, INT32_MAX)) : sizeof(T) == 8 ? INT32_MIN : 0;
  });
}

template <class T>
void define_integer(Table& table, const std::string& type) {
  using U = std::make_unsigned_t<T>;  // which wraps around
  define_comparisons<T>(table, type);
  define<U, U, U>(table, "add" + type, [](U a, U b) { return a + b; });
  define<U, U, U>(table, "sub" + type, [](U a, U b) { return a - b; });
  define<U, U, U>(table, "mul.lo" + type, [](U a, U b) { return a * b; });
  define<U, U, U, U>(table, "mad.lo" + type, [](U a, U b, U c) { return a * b + c; });
  define<T, T, T>(table, "min" + type, [](T a, T b) { return std::min(a, b); });
  define<T, T, T>(table, "max" + type, [](T a, T b) { return std::max(a, b); });
  // Division by zero is unspecified, and so is the remainder of a negative number.
  define<T, T, T>(table, "div" + type, [](T a, T b) { return b == 0 ? T(-1) : T(__int128_t(a) / b); });
  define<T, T, T>(table, "rem" + type, [](T a, T b) { return b < 1 || __int128_t(a) < 0 ? T(-1) : a % b; });
  define<T, T, uint32_t>(table, "shr" + type, [](T a, uint32_t by) { return T(__int128_t(a) >> std::min<size_t>(by, 8 * sizeof(T))); });
  if constexpr (sizeof(T) == 4) {
    define<uint64_t, T, T>(table, "mul.wide" + type, [](T a, T b) { return uint64_t(a) * uint64_t(b); });
    define<uint64_t, T, T, uint64_t>(table, "mad.wide" + type, [](T a, T b, uint64_t c) { return uint64_t(a) * uint64_t(b) + c; });
    // The source's type decides how it is extended.
    for (const std::string wide : {".s64", ".u64"}) {
      define<uint64_t, T>(table, "cvt" + wide + type, [](T a) { return uint64_t(a); });
      define<T, uint64_t>(table, "cvt" + type + wide, [](uint64_t a) { return T(a); });
    }
  }
}

template <class T>
void define_logic(Table& table, const std::string& type) {
  define<T, T, T>(table, "and" + type, [](T a, T b) { return a & b; });
  define<T, T, T>(table, "or" + type, [](T a, T b) { return a | b; });
  define<T, T, T>(table, "xor" + type, [](T a, T b) { return a ^ b; });
  if constexpr (std::is_same_v<T, bool>) {
    define<T, T>(table, "not" + type, [](T a) { return !a; });
    define<T, T>(table, "mov" + type, [](T a) { return a; });
  } else {
    define<T, T>(table, "not" + type, [](T a) { return ~a; });
    define<T, T, uint32_t>(table, "shl" + type, [](T a, uint32_t by) { return by < 8 * sizeof(T) ? a << by : 0; });
  }
}

enum Space { kGeneric, kGlobal, kShared, kLocal };

template <Space space>
char* reach(Function& f, Slot address, size_t bytes) {
  if (address % bytes != 0) throw Fault("a traced function made a misaligned access");
  if (space == kLocal) {
    if (const Slot n = address / Local::kSpacing; n < f.locals.size()) {
      Local& local = f.locals[n];
      if (address >= local.address && address + bytes <= local.address + local.bytes.size()) return &local.bytes[address - local.address];
    }
    throw Fault("a traced function reached outside its local arrays");
  }
  char* const memory = space == kShared ? from_shared(address) : reinterpret_cast<char*>(address);
  if (space != kShared && is_allocated(memory, bytes)) return memory;
  if (space != kGlobal && is_shared(memory, bytes)) return memory;
  if (space == kGeneric && is_private(memory, bytes)) return memory;
  throw Fault(space == kShared ? "a traced function reached outside shared memory" : "a traced function reached outside every allocation");
}

template <class T, Space space>
void define_accesses(Table& table, const std::string& suffix) {
  const Step load = [](const Instruction* i, Slot* slots, Function& f) {
    const auto& [to, base, offset, unused] = i->operands;
    T value;
    memcpy(&value, reach<space>(f, slots[base] + slots[offset], sizeof(T)), sizeof(T));
    slots[to] = to_slot(value);
    return i + 1;
  };
  const Step store = [](const Instruction* i, Slot* slots, Function& f) {
    const auto& [base, offset, from, unused] = i->operands;
    memcpy(reach<space>(f, slots[base] + slots[offset], sizeof(T)), &slots[from], sizeof(T));
    return i + 1;
  };
  table["ld" + suffix] = {load, {kType<T>, kAddress}};
  table["st" + suffix] = {store, {kAddress, kType<T>}};
}

template <class T>
void define_moves(Table& table, const std::string& type) {
  define<T, T>(table, "mov" + type, [](T a) { return a; });
  define<T, T, T, bool>(table, "selp" + type, [](T a, T b, bool c) { return c ? a : b; });
  define_accesses<T, kGeneric>(table, type);
  define_accesses<T, kGlobal>(table, ".global" + type);
  define_accesses<T, kShared>(table, ".shared" + type);
  define_accesses<T, kLocal>(table, ".local" + type);
  table["ld.global.nc" + type] = table["ld.global" + type];
  table["ld.param" + type] = {table["mov" + type].step, {kType<T>, {kParameter, sizeof(T)}}};
}

Table define_all() {
  Table table;
  define_float<float>(table, ".f32"), define_float<double>(table, ".f64");
  define_integer<int32_t>(table, ".s32"), define_integer<int64_t>(table, ".s64");
  define_integer<uint32_t>(table, ".u32"), define_integer<uint64_t>(table, ".u64");
  define_logic<bool>(table, ".pred"), define_logic<uint32_t>(table, ".b32"), define_logic<uint64_t>(table, ".b64");
  define_moves<float>(table, ".f32"), define_moves<double>(table, ".f64");
  for (const char* type : {".b32", ".s32", ".u32"}) define_moves<uint32_t>(table, type);
  for (const char* type : {".b64", ".s64", ".u64"}) define_moves<uint64_t>(table, type);
  define<double, float>(table, "cvt.f64.f32", [](float a) { return unspecified_nan(double(a)); });
  define<float, double>(table, "cvt.rn.f32.f64", [](double a) { return unspecified_nan(float(a)); });
  define<uint32_t, uint32_t, uint32_t, uint32_t>(table, "shf.l.wrap.b32", [](uint32_t low, uint32_t high, uint32_t by) {
    return (uint64_t(high) << 32 | low) << (by & 31) >> 32;
  });
  define<Slot, Slot>(table, "cvta.to.global.u64", [](Slot a) { return a; });
  define<Slot, Slot>(table, "cvta.to.shared.u64", [](Slot a) { return to_shared(reinterpret_cast<const void*>(a)); });

  // An instruction on bits takes registers of any type of that size.
  for (auto& [name, opcode] : table) {
    for (Type& type : opcode.operands) {
      if (type.kind == 'i' && name.find(".b" + std::to_string(8 * type.bytes)) != name.npos) type.kind = 'b';
    }
  }
  return table;
}

}  // namespace

const Table& opcodes() {
  static const Table table = define_all();
  return table;
}

}  // namespace emulator::ptx

void emulator::call_traced(const char* name, std::initializer_list<Argument> arguments) {
  try {
    if (!ptx::running || !ptx::running->functions.count(name)) throw ptx::Fault("the module lacks a function that the kernel calls");
    ptx::Function& f = ptx::running->functions.find(name)->second;
    const auto same_size = [](Argument a, ptx::Type t) { return a.bytes == t.bytes; };
    if (!std::equal(arguments.begin(), arguments.end(), f.parameters.begin(), f.parameters.end(), same_size)) {
      throw ptx::Fault("a function has other parameters than the kernel declares");
    }
    f.run([&](size_t n) { return arguments.begin()[n].bits; });
  } catch (const ptx::Fault fault) {
    fail(fault);
  }
}
