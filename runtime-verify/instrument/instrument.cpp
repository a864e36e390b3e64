#include "runtime-verify/instrument/instrument.h"

#include <cstdlib>
#include <map>
#include <ranges>

#include "analyzer/model/error.h"
#include "analyzer/ptx/parser.h"
#include "runtime-verify/instrument/hooks.h"
#include "runtime-verify/instrument/probes.h"
#include "runtime-verify/instrument/shuffle_hooks.h"

namespace warplint::verify {
namespace {

constexpr unsigned kOldestArchitecture = 70;
constexpr size_t kWordsPerLine = 16;

struct Edit {
  size_t end = 0;
  std::string text;
};
/// An insertion comes ahead of a replacement that starts at the same place.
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
  std::string bytes = std::string(kTableTextOffset, '\0') + encode(table);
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

std::string edited(std::string_view text, size_t begin, size_t end, const Edits& edits) {
  std::string result;
  for (const auto& [start, edit] : edits) {
    result.append(text.substr(begin, start - begin)).append(edit.text);
    begin = edit.end;
  }
  return result.append(text.substr(begin, end - begin));
}

/// All of a function but for its prologue. `edits` may hold others that touch no instruction.
std::string body_with_hooks(HookWriter& out, const Plan& plan, std::string_view text, Edits edits = {}) {
  const ptx::Function& function = out.function();
  // These stand right ahead of their instructions, inside any other hooks.
  UndefinedValues undefined = follow_undefined_values(out, plan);
  std::map<size_t, std::string> ahead_of = std::move(undefined.ahead_of);
  for (const size_t index : plan.unfenced_wgmmas) {
    out.open(&function.body[index]);
    out.line("@%wl_runs wgmma.fence.sync.aligned");
    ahead_of[index] += out.close() + '\n';
  }
  const auto original = [&](const ptx::Instruction& at) {
    const auto ahead = ahead_of.find(&at - function.body.data());
    return cat(ahead != ahead_of.end() ? ahead->second : "", text.substr(at.begin, at.end - at.begin));
  };
  const auto replace = [&](const ptx::Instruction& at, std::string hook) {
    edits.emplace(at.begin, Edit{at.end, std::move(hook)});
  };
  std::string start = undefined.declarations;
  auto first_untraced = plan.probes.begin();
  for (auto probe = plan.probes.begin(); probe != plan.probes.end(); ++probe) {
    const ptx::Instruction& instruction = function.body[probe->instruction];
    const auto next = std::next(probe);
    std::string hook = (probe->is_deferred ? keep_words : around)(out, *probe, original(instruction));
    if (probe->is_deferred) start += declare_kept_words(*probe);
    if (!probe->is_deferred || next == plan.probes.end() || !next->is_deferred || next->block != probe->block) {
      if (probe->is_deferred) hook += trace_kept_words(out, {first_untraced, next});
      first_untraced = next;
    }
    replace(instruction, std::move(hook));
  }
  for (const ptx::Instruction& instruction : function.body) {
    if (instruction.opcode == "call") replace(instruction, around_call(out, instruction, original(instruction)));
    if (const std::string_view opcode = way_out(function, instruction); !opcode.empty()) {
      replace(instruction, leave(out, instruction, opcode));
    }
  }
  for (const auto& [index, hook] : ahead_of) {
    const ptx::Instruction& instruction = function.body[index];
    if (!std::ranges::binary_search(plan.probes, index, {}, &Probe::instruction))
      replace(instruction, original(instruction));
  }
  const bool may_run_off_its_end = function.is_kernel || function.results.empty();
  return cat(start, edited(text, function.body_begin, function.body_end, edits),
             may_run_off_its_end ? leave(out, {}, "ret") + '\n' : "");
}

/// What takes the declarations of shared and local memory out of a copy of the body, which then uses the first one's.
/// Nothing if they cannot all be taken out.
std::optional<Edits> edits_for_copy(const ptx::Function& function, std::string_view text) {
  const auto is_memory = [](const ptx::Variable& variable) {
    return variable.space != ptx::Space::kRegister && variable.space != ptx::Space::kParameter;
  };
  Edits edits;
  const size_t end = function.body.empty() ? function.body_begin : function.body.front().begin;
  for (size_t at = function.body_begin; at < end; at = std::min(text.find('\n', at), end) + 1) {
    const size_t word = text.find_first_not_of(" \t", at);
    const size_t semicolon = text.find(';', word);
    if (semicolon < end && (text.substr(word).starts_with(".shared") || text.substr(word).starts_with(".local")))
      edits.emplace(word, Edit{semicolon + 1});
  }
  const auto has_memory = [&](const ptx::Scope& scope) { return std::ranges::any_of(scope.variables, is_memory); };
  if (std::ranges::count_if(function.scopes.front().variables, is_memory) != std::ssize(edits) ||
      std::ranges::any_of(function.scopes | std::views::drop(1), has_memory))
    return std::nullopt;
  return edits;
}

/// Hooks that are skipped still take registers and hinder ptxas. So a kernel gets a second body, with the hooks of the
/// level watch alone, for the launches that are not traced.
std::string function_with_hooks(HookWriter out, Plan plan, std::string_view text) {
  const std::string start = prologue(out);
  const std::string body = body_with_hooks(out, plan, text);
  const bool wants_copy = out.function().is_kernel && out.traces() && out.options().skips_repeats;
  const std::optional<Edits> edits = wants_copy ? edits_for_copy(out.function(), text) : std::nullopt;
  if (!edits) return start + body;
  std::erase_if(plan.probes, [](const Probe& probe) { return !is_watched(probe.site); });
  out.stop_tracing();
  return cat(start, "\n\t.reg .pred %wl_repeats;\n\tsetp.eq.u32 %wl_repeats, %wl_log, 0;\n",
             "\t@%wl_repeats bra.uni $wl_repeat;\n", body, "$wl_repeat:\n{", body_with_hooks(out, plan, text, *edits),
             "}\n");
}

}  // namespace

bool is_instrumented(std::string_view text) { return text.find(kConfigSymbol) != std::string_view::npos; }

std::string instrument(std::string_view text, const std::string& file_name, const HookOptions& options) {
  const ptx::Module module = ptx::parse(text, file_name);
  if (is_instrumented(text)) throw InputError(cat(file_name, " is instrumented already"));
  const unsigned architecture = architecture_of(module, file_name);

  Edits edits;
  std::string declarations = cat(".weak .const .align 8 .b8 ", kConfigSymbol, '[', sizeof(Config), "];\n");
  for (const ptx::Function& function : module.functions) {
    if (!function.is_defined) continue;
    const Plan plan = plan_probes(module, function, text, options.depth);
    const bool exits = std::ranges::count(function.body, "exit", &ptx::Instruction::opcode) != 0;
    const bool matters = !plan.probes.empty() || !plan.table.callees.empty() || exits;
    if (!function.is_kernel && !matters) continue;
    declarations += table_definition(plan.table);
    const bool is_bounded = function.directives.contains("maxntid") || function.directives.contains("reqntid") ||
                            function.directives.contains("maxnreg");
    if (function.is_kernel && !is_bounded && options.register_limit) {
      const size_t brace = function.body_begin - 1;
      edits.emplace(brace, Edit{brace, cat(".maxnreg ", options.register_limit(function.name), '\n')});
    }
    edits.emplace(
        function.body_begin,
        Edit{function.body_end,
             function_with_hooks(HookWriter(module, function, plan.table, options, architecture), plan, text)});
  }
  edits.emplace(module.header_end, Edit{module.header_end, '\n' + declarations});
  return edited(text, 0, text.size(), edits);
}

}  // namespace warplint::verify
