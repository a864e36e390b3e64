#pragma once

#include <string_view>
#include <unordered_map>

#include "analyzer/ptx/module.h"

namespace warplint::kernel {

/// Finds the declarations inside functions by name.
class ScopeNames {
 public:
  /// What declares a name such as "%r3" or "v.x" in this very scope, or null.
  const ptx::Variable* variable_in(const ptx::Scope& scope, std::string_view name);

 private:
  struct Index {
    std::unordered_map<std::string_view, const ptx::Variable*> single;
    std::unordered_map<std::string_view, const ptx::Variable*> numbered;
  };

  std::unordered_map<const ptx::Scope*, Index> scopes_;
};

}  // namespace warplint::kernel
