#pragma once

#include <string>

namespace warplint::driver {

/// "ns::gemm<128, 64>": without the return type and the parameters.
std::string kernel_name(const std::string& symbol);

/// As `kernel_name`, with as many levels of template arguments as fit on a line.
std::string kernel_label(const std::string& symbol);

/// As `kernel_name`, without template arguments.
std::string template_name(const std::string& symbol);

/// The last part of a variable's name.
std::string variable_name(const std::string& symbol);

/// Whether a glob matches the symbol, the whole name, or the name without template arguments or namespaces.
bool kernel_matches(const std::string& glob, const std::string& symbol);

}  // namespace warplint::driver
