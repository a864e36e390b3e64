#include "analyzer/kernel/names.h"

namespace warplint::kernel {
namespace {

/// Of the number in "%r3".
constexpr int kMostDigits = 10;

template <typename Map>
typename Map::mapped_type find_in(const Map& index, std::string_view name) {
  const auto found = index.find(name);
  return found != index.end() ? found->second : nullptr;
}

}  // namespace

Names::Names(const ptx::Module& module) {
  for (const ptx::Variable& variable : module.variables) variables_[variable.name] = &variable;
  for (const ptx::Function& each : module.functions) {
    if (each.is_defined || !functions_.contains(each.name)) functions_[each.name] = &each;
  }
}

const ptx::Function* Names::function(std::string_view name) const { return find_in(functions_, name); }

const ptx::Variable* Names::module_variable(std::string_view name) const { return find_in(variables_, name); }

const ptx::Variable* Names::variable_in(const ptx::Scope& scope, std::string_view name) {
  const auto [entry, is_new] = scopes_.try_emplace(&scope);
  ScopeIndex& index = entry->second;
  if (is_new) {
    for (const ptx::Variable& variable : scope.variables)
      (variable.numbered != 0 ? index.numbered : index.single).try_emplace(variable.name, &variable);
  }
  name = name.substr(0, name.find('.'));
  const ptx::Variable* found = find_in(index.single, name);
  for (int digits = 0; found == nullptr && digits < kMostDigits; ++digits) {
    if (name.empty() || name.back() < '0' || name.back() > '9') break;
    name.remove_suffix(1);
    found = find_in(index.numbered, name);
  }
  return found;
}

}  // namespace warplint::kernel
