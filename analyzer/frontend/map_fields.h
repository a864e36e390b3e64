#pragma once

#include <cstdint>
#include <vector>

namespace clang {
class CXXRecordDecl;
class FunctionDecl;
}  // namespace clang

namespace warplint::frontend {

/// A tensor map inside a kernel's parameter.
struct MapField {
  uint32_t parameter = 0;
  uint32_t offset = 0;
  const clang::CXXRecordDecl* owner = nullptr;  ///< The class whose field it is.
  uint32_t owner_offset = 0;
  bool is_of_cute = false;
  uint32_t bytes = 0;  ///< What one copy moves, where CuTe's types say so; else 0.
};

std::vector<MapField> map_fields_of(const clang::FunctionDecl& kernel);

}  // namespace warplint::frontend
