#pragma once

#include <string_view>
#include <unordered_map>

#include "analyzer/ptx/module.h"

namespace warplint::kernel {

/// Finds the declarations of a module by name. Each function gives null for a name that it does not know.
class Names {
 public:
  explicit Names(const ptx::Module& module);

  /// A definition wins over declarations.
  const ptx::Function* function(std::string_view name) const;
  const ptx::Variable* module_variable(std::string_view name) const;
  /// What declares a name such as "%r3" or "v.x" in this very scope.
  const ptx::Variable* variable_in(const ptx::Scope& scope, std::string_view name);

 private:
  template <typename Item>
  using Index = std::unordered_map<std::string_view, const Item*>;

  struct ScopeIndex {
    Index<ptx::Variable> single;
    Index<ptx::Variable> numbered;
  };

  Index<ptx::Function> functions_;
  Index<ptx::Variable> variables_;
  std::unordered_map<const ptx::Scope*, ScopeIndex> scopes_;
};

}  // namespace warplint::kernel
