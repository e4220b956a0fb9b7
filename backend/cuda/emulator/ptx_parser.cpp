// Reads a module's text. It knows only a part of PTX, and refuses the rest, as well as operands of the wrong type.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ptx.h"

namespace emulator::ptx {
namespace {

using Word = std::string_view;

// What comes before this line is nvcc's.
constexpr Word kMarker = "\n// traced functions\n";

constexpr Type kPredicate = {'p', 1};

// Words splits text into names, numbers and single marks.
class Words {
 public:
  explicit Words(Word text) : text(text) {}

  Word peek() {
    for (; at < text.size(); at++) {
      if (text.substr(at, 2) == "//") at = std::min(text.find('\n', at), text.size() - 1);
      else if (!isspace(text[at])) break;
    }
    size_t end = at;
    while (end < text.size() && (isalnum(text[end]) || strchr("_$%.-\"", text[end]))) end++;
    return text.substr(at, std::max<size_t>(end - at, 1));
  }

  Word next() {
    const Word word = peek();
    require(!word.empty(), "the text ends early");
    last = at, at += word.size();
    return word;
  }

  bool take(Word word) { return peek() == word && !next().empty(); }

  void expect(Word word) {
    if (next() != word) refuse("expected " + std::string(word));
  }

  // An integer is decimal, hexadecimal or octal, as in C.
  Slot integer(Word word) {
    const std::string digits(word);
    char* end;
    const Slot value = strtoull(digits.c_str(), &end, 0);
    require(*end == 0, "expected an integer");
    return value;
  }

  void require(bool condition, const char* complaint) {
    if (!condition) refuse(complaint);
  }

  [[noreturn]] void refuse(const std::string& complaint) {
    const size_t start = text.rfind('\n', last) + 1;
    throw complaint + ": " + std::string(text.substr(start, text.find('\n', start) - start));
  }

 private:
  Word text;
  size_t at = 0, last = 0;
};

const Instruction* jump(const Instruction* i, Slot*, Function& f) { return &f.code[i->operands[0]]; }
const Instruction* leave(const Instruction*, Slot*, Function&) { return nullptr; }

// A guard is an instruction of its own, which may skip the next.
template <bool wanted>
const Instruction* guard(const Instruction* i, Slot* slots, Function&) {
  return (slots[i->operands[0]] & 1) == wanted ? i + 1 : i + 2;
}

const Instruction* call(const Instruction* i, Slot* slots, Function& f) {
  const Call& c = f.calls[i->operands[0]];
  c.callee->run([&](size_t n) { return slots[c.arguments[n]]; });
  return i + 1;
}

class FunctionParser {
 public:
  FunctionParser(Words& words, Module& module) : words(words), module(module) {}

  // parse starts after the function's name.
  Function parse() {
    words.expect("(");
    while (!words.take(")")) {
      if (!f.parameters.empty()) words.expect(",");
      const bool in_register = words.take(".reg");
      if (!in_register) words.expect(".param");
      const Type t = f.parameters.emplace_back(type());
      declare(std::string(words.next()), in_register ? t : Type{kParameter, t.bytes});
    }
    words.expect("{");
    while (!words.take("}")) statement();
    f.code.push_back({leave, {}});
    for (const auto& [instruction, label] : jumps) {
      if (!labels.count(label)) throw "no label " + std::string(label);
      f.code[instruction].operands[0] = labels[label];
    }
    return std::move(f);
  }

 private:
  struct Name {
    uint32_t slot;
    Type type;
  };

  // kArray is the kind of a local array's name, which only mov takes.
  static constexpr char kArray = 'l';

  Type type() {
    static const std::map<Word, Type> types = {
        {".b32", {'b', 4}}, {".s32", {'i', 4}}, {".u32", {'i', 4}}, {".f32", {'f', 4}}, {".pred", kPredicate},
        {".b64", {'b', 8}}, {".s64", {'i', 8}}, {".u64", {'i', 8}}, {".f64", {'f', 8}},
    };
    const auto found = types.find(words.next());
    words.require(found != types.end(), "unknown type");
    return found->second;
  }

  uint32_t slot(Slot value) {
    f.fresh.push_back(value);
    return f.fresh.size() - 1;
  }

  void declare(std::string name, Type type, Slot value = ~Slot(0)) {
    words.require(names.emplace(std::move(name), Name{slot(value), type}).second, "declared twice");
  }

  void statement() {
    const Word first = words.next();
    if (words.take(":")) return words.require(labels.emplace(first, f.code.size()).second, "declared twice");
    if (first == ".reg") {
      registers();
    } else if (first == ".local") {
      local();
    } else if (first == ".pragma") {
      words.expect("\"nounroll\"");
    } else if (first == "@") {
      f.code.push_back({words.take("!") ? guard<false> : guard<true>, {named(kPredicate)}});
      instruction(words.next());
    } else {
      instruction(first);
    }
    words.expect(";");
  }

  void registers() {
    const Type t = type();
    do {
      const std::string name(words.next());
      if (words.take("<")) {
        for (Slot n = 0, count = words.integer(words.next()); n < count; n++) declare(name + std::to_string(n), t);
        words.expect(">");
      } else {
        declare(name, t);
      }
    } while (words.take(","));
  }

  void local() {
    words.expect(".align");
    const Slot address = f.locals.size() * Local::kSpacing + words.integer(words.next());
    words.expect(".b8");
    declare(std::string(words.next()), {kArray, 8}, address);
    words.expect("[");
    f.locals.push_back({address, std::vector<char>(words.integer(words.next()))});
    words.expect("]");
  }

  void instruction(Word name) {
    if (name == "ret") {
      f.code.push_back({leave, {}});
    } else if (name == "bra" || name == "bra.uni") {
      jumps.emplace_back(f.code.size(), words.next());
      f.code.push_back({jump, {}});
    } else if (name == "call" || name == "call.uni") {
      f.code.push_back({call, {uint32_t(f.calls.size())}});
      f.calls.push_back(callee_and_arguments());
    } else {
      const auto found = opcodes().find(name);
      words.require(found != opcodes().end(), "unknown instruction");
      uint32_t* next = f.code.emplace_back(Instruction{found->second.step, {}}).operands;
      const uint32_t* const first = next;
      for (const Type t : found->second.operands) {
        if (next != first) words.expect(",");
        if (t.kind == kAddress.kind) {
          words.expect("[");
          *next++ = named({'i', 8});
          *next++ = slot(words.take("+") ? offset() : 0);
          words.expect("]");
        } else if (t.kind == kParameter) {
          words.expect("[");
          *next++ = named(t);
          words.expect("]");
        } else {
          *next = next == first ? named(t) : source(t, name == "mov.u64");
          next++;
        }
      }
    }
  }

  Call callee_and_arguments() {
    const auto found = module.functions.find(words.next());
    words.require(found != module.functions.end(), "no such function has been defined");
    Call c = {&found->second, {}};
    words.expect(","), words.expect("(");
    for (const Type t : c.callee->parameters) {
      if (!c.arguments.empty()) words.expect(",");
      c.arguments.push_back(source(t));
    }
    words.expect(")");
    return c;
  }

  Slot offset() {
    const int64_t value = words.integer(words.next());
    words.require(value == int32_t(value), "an offset has 32 bits");
    return value;
  }

  uint32_t named(Type wanted, bool or_array = false) {
    const auto found = names.find(std::string(words.next()));
    words.require(found != names.end(), "not declared");
    const Type t = found->second.type;
    const auto takes_bits = [](Type a, Type b) { return a.kind == 'b' && (b.kind == 'i' || b.kind == 'f'); };
    const bool fits = t.kind == wanted.kind || takes_bits(t, wanted) || takes_bits(wanted, t) || (or_array && t.kind == kArray);
    words.require(fits && t.bytes == wanted.bytes, "an operand has the wrong type");
    return found->second.slot;
  }

  // A float's literal is its bits: 0f and 8 digits, or 0d and 16.
  uint32_t source(Type t, bool or_array = false) {
    const Word word = words.peek();
    if (word.empty() || !(isdigit(word[0]) || word[0] == '-')) return named(t, or_array);
    words.next();
    const bool is_float = word.size() == 2 + 2 * t.bytes && word.substr(0, 2) == (t.bytes == 4 ? "0f" : "0d");
    words.require(t.kind == 'b' || t.kind == (is_float ? 'f' : 'i'), "a literal has the wrong type");
    return slot(is_float ? words.integer("0x" + std::string(word.substr(2))) : words.integer(word));
  }

  Words& words;
  Module& module;
  Function f;
  std::unordered_map<std::string, Name> names;
  std::map<Word, uint32_t> labels;
  std::vector<std::pair<size_t, Word>> jumps;
};

}  // namespace

Module::Module(std::string_view text) {
  const size_t marker = std::min(text.find(kMarker), text.size());
  Words header(text);
  header.expect(".version");
  version = atof(std::string(header.next()).c_str()) * 10 + 0.5;
  header.expect(".target");
  target = header.integer(header.next().substr(strlen("sm_")));
  for (size_t at = text.find(".entry "); at < marker; at = text.find(".entry ", at + 1)) {
    entries.emplace(Words(text.substr(at + strlen(".entry "))).next());
  }
  for (Words words(text.substr(marker)); !words.peek().empty();) {
    words.take(".visible");
    words.expect(".func");
    const Word name = words.next();
    words.require(!functions.count(name), "defined twice");
    functions.emplace(name, FunctionParser(words, *this).parse());
  }
}

}  // namespace emulator::ptx
