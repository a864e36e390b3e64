#include "analyzer/kernel/scope_names.h"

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

const ptx::Variable* ScopeNames::variable_in(const ptx::Scope& scope, std::string_view name) {
  const auto [entry, is_new] = scopes_.try_emplace(&scope);
  Index& index = entry->second;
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
