#include "runtime-verify/instrument/instrument.h"

#include <cstdlib>
#include <map>

#include "analyzer/model/error.h"
#include "analyzer/ptx/parser.h"
#include "runtime-verify/instrument/hooks.h"
#include "runtime-verify/instrument/probes.h"

namespace warplint::verify {
namespace {

constexpr unsigned kOldestArchitecture = 70;
constexpr size_t kWordsPerLine = 16;

struct Edit {
  size_t end = 0;
  std::string text;
};
using Edits = std::multimap<size_t, Edit>;

unsigned architecture_of(const ptx::Module& module, const std::string& file_name) {
  const unsigned number = module.target.starts_with("sm_") ? std::strtoul(module.target.c_str() + 3, nullptr, 10) : 0;
  if (number < kOldestArchitecture) {
    throw InputError(cat(file_name, " is for ", module.target, ", and the hooks need sm_70 or later"));
  }
  return number;
}

/// The text ends with at least one zero byte.
std::string table_definition(const SiteTable& table) {
  std::string bytes = encode(table);
  const size_t words = (bytes.size() / sizeof(uint64_t)) + 1;
  bytes.resize(words * sizeof(uint64_t));
  std::string text = cat(".weak .global .align 8 .b64 ", table_symbol(table.function), '[', words, "] = {");
  for (size_t i = 0; i < words; ++i) {
    uint64_t word = 0;
    bytes.copy(reinterpret_cast<char*>(&word), sizeof word, i * sizeof word);
    text += cat(i == 0 ? "" : ",", i % kWordsPerLine == 0 ? "\n" : "", hex(word));
  }
  return text + "};\n";
}

/// The opcode with which an instruction leaves its function, at once or by a jump to a return. Such a jump gets its
/// own hook: lanes that shared one could wait there for the very lanes that wait for them to exit.
std::string_view way_out(const ptx::Function& function, const ptx::Instruction& instruction) {
  const auto leaves = [](const ptx::Instruction& last) { return last.opcode == "ret" || last.opcode == "exit"; };
  if (leaves(instruction)) return instruction.opcode;
  const std::optional<size_t> target = branch_target(function, instruction);
  if (!target || *target == function.body.size()) return {};
  const ptx::Instruction& next = function.body[*target];
  return leaves(next) && !next.guard ? next.opcode : std::string_view();
}

void add_hooks(const ptx::Function& function, const Plan& plan, unsigned architecture, std::string_view text,
               Edits& edits) {
  HookWriter out(function, plan.table, architecture);
  const auto original = [&](const ptx::Instruction& at) { return text.substr(at.begin, at.end - at.begin); };
  const auto replace = [&](const ptx::Instruction& at, std::string hook) {
    edits.emplace(at.begin, Edit{at.end, std::move(hook)});
  };
  edits.emplace(function.body_begin, Edit{function.body_begin, prologue(out)});
  for (const Probe& probe : plan.probes) {
    const ptx::Instruction& instruction = function.body[probe.instruction];
    replace(instruction, around(out, probe, original(instruction)));
  }
  for (const ptx::Instruction& instruction : function.body) {
    if (instruction.opcode == "call") replace(instruction, around_call(out, instruction, original(instruction)));
    if (const std::string_view opcode = way_out(function, instruction); !opcode.empty()) {
      replace(instruction, leave(out, instruction, opcode));
    }
  }
  // A function may run off its end.
  if (!function.is_kernel && !function.results.empty()) return;
  edits.emplace(function.body_end, Edit{function.body_end, leave(out, {}, "ret") + '\n'});
}

}  // namespace

bool is_instrumented(std::string_view text) { return text.find(kConfigSymbol) != std::string_view::npos; }

std::string instrument(std::string_view text, const std::string& file_name, Depth depth) {
  const ptx::Module module = ptx::parse(text, file_name);
  if (is_instrumented(text)) throw InputError(cat(file_name, " is instrumented already"));
  const unsigned architecture = architecture_of(module, file_name);

  Edits edits;
  std::string declarations = cat(".weak .const .align 8 .b8 ", kConfigSymbol, '[', sizeof(Config), "];\n");
  for (const ptx::Function& function : module.functions) {
    if (!function.is_defined) continue;
    const Plan plan = plan_probes(module, function, text, depth);
    const bool exits = std::ranges::count(function.body, "exit", &ptx::Instruction::opcode) != 0;
    const bool matters = !plan.probes.empty() || !plan.table.callees.empty() || plan.table.uses_flags || exits;
    if (!function.is_kernel && !matters) continue;
    declarations += table_definition(plan.table);
    add_hooks(function, plan, architecture, text, edits);
  }
  edits.emplace(module.header_end, Edit{module.header_end, '\n' + declarations});

  std::string result;
  size_t copied = 0;
  for (const auto& [begin, edit] : edits) {
    result.append(text.substr(copied, begin - copied)).append(edit.text);
    copied = edit.end;
  }
  return result.append(text.substr(copied));
}

}  // namespace warplint::verify
