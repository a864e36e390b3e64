#include "analyzer/frontend/diagnosed_repairs.h"

#include <optional>

#include <clang/Basic/DiagnosticAST.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/Regex.h>

#include "analyzer/model/text.h"

namespace warplint::frontend {
namespace {

namespace diag = clang::diag;
using llvm::StringRef;

constexpr StringRef kShared = "__shared__";

/// Text to put in the place of a part of the source.
struct Replacement {
  StringRef part;
  std::string text;
};

/// What the statement that `offset` is in has ahead of it.
StringRef statement_before(StringRef source, size_t offset) {
  const StringRef before = source.take_front(offset);
  return before.substr(before.find_last_of(";{}") + 1);
}

/// The first group of the first match.
std::optional<StringRef> captured(const char* pattern, StringRef text) {
  llvm::SmallVector<StringRef> groups;
  return llvm::Regex(pattern).match(text, &groups) ? std::optional(groups[1]) : std::nullopt;
}

/// For a member template whose angle brackets were read as comparisons.
std::optional<Replacement> template_keyword(StringRef source, size_t offset) {
  const StringRef before = source.take_front(offset).rtrim();
  const std::optional<StringRef> name = captured("^([[:alnum:]_]+)[[:space:]]*<", source.substr(offset, 200));
  if (!name || !(before.ends_with("::") || before.ends_with(".") || before.ends_with("->"))) return std::nullopt;
  return Replacement{name->take_front(0), "template "};
}

std::optional<Replacement> escaped_percent(StringRef source, size_t offset) {
  const size_t percent = source.take_front(offset + 1).rfind('%');
  if (percent == StringRef::npos || offset - percent > 2) return std::nullopt;
  return Replacement{source.substr(percent, 0), "%"};
}

std::string annotated_device() { return cat("__device__ __attribute__((annotate(\"", kSharedAnnotation, "\")))"); }

std::optional<Replacement> shared_as_device(StringRef source, size_t offset) {
  const StringRef declaration = statement_before(source, offset);
  const size_t keyword = declaration.rfind(kShared);
  if (keyword == StringRef::npos) return std::nullopt;
  const size_t line_start = declaration.take_front(keyword).rfind('\n') + 1;
  const bool has_storage_class =
      captured("(^|[^[:alnum:]_])(static|extern)[^[:alnum:]_]", declaration.substr(line_start)).has_value();
  return Replacement{declaration.substr(keyword, kShared.size()),
                     annotated_device() + (has_storage_class ? "" : " static")};
}

/// Clang's CUDA headers bring in <stdint.h> and <cuda.h>, whose types code for NVRTC defines itself. Theirs will do if
/// they have the same size.
std::optional<Replacement> renamed_typedef(StringRef source, size_t offset) {
  const std::optional<StringRef> name = captured("^([[:alnum:]_]+)[[:space:]]*;", source.substr(offset, 200));
  if (!name) return std::nullopt;
  const std::string own = name->str() + "_as_written";
  return Replacement{*name, cat(own, "; static_assert(sizeof(", own, ") == sizeof(", name->str(), "), \"\")")};
}

/// In `x = {}` nvcc takes the type of `x`, where Clang cannot choose among the assignments of a type such as __half2.
std::optional<Replacement> typed_braces(StringRef source, size_t offset) {
  const std::optional<StringRef> braces = captured(R"(^=[[:space:]]*(\{)[[:space:]]*\})", source.substr(offset, 200));
  const std::optional<StringRef> target =
      captured(R"(([][[:alnum:]_.>-]+)[[:space:]]*$)", statement_before(source, offset));
  if (!braces || !target) return std::nullopt;
  return Replacement{braces->take_front(0), cat("__typeof__(", target->str(), ')')};
}

std::optional<Replacement> repair_of(unsigned error, StringRef source, size_t offset) {
  switch (error) {
    case diag::err_typename_missing:
    case diag::err_typename_missing_template:
      return Replacement{source.substr(offset, 0), "typename "};
    case diag::err_template_kw_missing:
    case diag::err_ovl_unresolvable:
    case diag::err_bound_member_function:
      return template_keyword(source, offset);
    // An operand that does not exist harms nvcc only once the template is used. As plain text it is the same for us.
    case diag::err_asm_invalid_operand_number:
    case diag::err_asm_invalid_escape:
      return escaped_percent(source, offset);
    case diag::err_redefinition_different_typedef:
      return renamed_typedef(source, offset);
    case diag::err_ovl_ambiguous_oper_binary:
      return typed_braces(source, offset);
    case diag::err_shared_var_init:
      return shared_as_device(source, offset);
    case diag::err_cuda_extern_shared:
      if (!source.substr(offset).starts_with(kShared)) return std::nullopt;
      return Replacement{source.substr(offset, kShared.size()), annotated_device()};
    // nvcc lets a decltype outside any function name a __device__ function. The offset is that of its name.
    case diag::note_ovl_candidate_bad_target:
      if (statement_before(source, offset).ends_with("::")) return std::nullopt;
      return Replacement{source.substr(offset, 0), "__host__ "};
    default:
      return std::nullopt;
  }
}

}  // namespace

void DiagnosedRepairs::observe(const clang::Diagnostic& error) {
  if (!error.hasSourceManager()) return;
  const clang::SourceManager& sources = error.getSourceManager();
  if (error.getID() == diag::note_ovl_candidate_bad_target) {
    llvm::SmallString<128> message;
    error.FormatDiagnostic(message);
    if (!message.str().contains("call to __device__") || sources.isInSystemHeader(error.getLocation())) return;
  }
  const auto edit_at = [&](clang::SourceLocation location, const auto& find_repair) {
    const auto [id, offset] = sources.getDecomposedSpellingLoc(location);
    const clang::OptionalFileEntryRef entry = sources.getFileEntryRefForID(id);
    if (location.isInvalid() || !entry) return false;
    const StringRef source = sources.getBufferData(id);
    const std::optional<Replacement> repair = find_repair(source, offset);
    if (!repair) return false;
    File& file = files_[entry->getUniqueID()];
    file.text = source;
    file.edits.insert({static_cast<size_t>(repair->part.begin() - source.begin()), repair->part.size(), repair->text});
    return true;
  };

  for (const clang::FixItHint& hint : error.getFixItHints()) {
    if (hint.CodeToInsert != "typename " && hint.CodeToInsert != "template ") continue;
    edit_at(hint.RemoveRange.getBegin(), [&](StringRef source, size_t offset) {
      return std::optional(Replacement{source.substr(offset, 0), hint.CodeToInsert});
    });
    return;
  }
  const auto by_kind = [&](StringRef source, size_t offset) { return repair_of(error.getID(), source, offset); };
  // An error in a qualified name is at its start, and the name that matters is at its end.
  const bool is_about_name = error.getID() == diag::err_ovl_unresolvable ||
                             error.getID() == diag::err_bound_member_function ||
                             error.getID() == diag::err_template_kw_missing;
  if (is_about_name && error.getNumRanges() != 0 && edit_at(error.getRange(0).getEnd(), by_kind)) return;
  // An error in an attribute is inside the macro that spells it.
  clang::SourceLocation location = error.getLocation();
  while (!edit_at(location, by_kind) && location.isMacroID())
    location = sources.getImmediateExpansionRange(location).getBegin();
}

void DiagnosedRepairs::overwrite(const clang::SourceManager& sources, clang::SourceLocation location,
                                 const std::string& text) {
  const auto [id, offset] = sources.getDecomposedSpellingLoc(location);
  const clang::OptionalFileEntryRef entry = sources.getFileEntryRefForID(id);
  if (!entry) return;
  File& file = files_[entry->getUniqueID()];
  file.text = sources.getBufferData(id);
  file.edits.insert({offset, text.size(), text});
}

bool DiagnosedRepairs::apply_to(RepairedFiles& files) const {
  for (const auto& [id, file] : files_) {
    std::string& text = files[id] = file.text;
    for (const Edit& edit : llvm::reverse(file.edits)) text.replace(edit.offset, edit.removed, edit.inserted);
  }
  return !files_.empty();
}

}  // namespace warplint::frontend
