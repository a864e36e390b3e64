#include "analyzer/driver/names.h"

#include <algorithm>
#include <array>
#include <regex>

#include <llvm/Demangle/Demangle.h>

#include "analyzer/driver/options/check_filter.h"

namespace warplint::driver {
namespace {

constexpr size_t kLongestLabel = 100;

/// Replaces the template arguments below `depth` levels with "...".
std::string abridged(const std::string& name, int depth) {
  std::string text;
  int level = 0;
  for (const char c : name) {
    if (c == '>') --level;
    if (level <= depth) text += c;
    if (c == '<' && level++ == depth) text += "...";
  }
  return text;
}

std::string last_part(const std::string& name) {
  const size_t colons = name.rfind("::");
  return colons == std::string::npos ? name : name.substr(colons + 2);
}

}  // namespace

std::string kernel_name(const std::string& symbol) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str()) || !demangler.isFunction()) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(demangler.getFunctionName(nullptr, nullptr), &std::free);
  // nvcc wraps internal names in a namespace of its own.
  static const std::regex kUnnamed(R"(\(anonymous namespace\)::|_INTERNAL_\w+::)");
  return std::regex_replace(name.get(), kUnnamed, "");
}

std::string kernel_label(const std::string& symbol) {
  std::string label = kernel_name(symbol);
  for (int depth = 2; depth >= 0 && label.size() > kLongestLabel; --depth) label = abridged(label, depth);
  return label;
}

std::string template_name(const std::string& symbol) {
  const std::string name = kernel_name(symbol);
  return name.substr(0, name.find('<'));
}

std::string variable_name(const std::string& symbol) { return last_part(llvm::demangle(symbol)); }

bool kernel_matches(const std::string& glob, const std::string& symbol) {
  const std::string name = kernel_name(symbol);
  const std::string plain = name.substr(0, name.find('<'));
  return std::ranges::any_of(std::array{symbol, name, plain, last_part(plain)},
                             [&](const std::string& text) { return glob_matches(glob, text); });
}

}  // namespace warplint::driver
