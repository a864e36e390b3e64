#include "analyzer/simulate/declared_values.h"

#include <algorithm>
#include <bit>

#include "analyzer/model/error.h"
#include "analyzer/model/text.h"
#include "analyzer/simulate/bits.h"

namespace warplint::simulate {
namespace {

uint64_t parse_value(const DeclaredParameter& parameter, const std::string& text, const Input& input) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  char* end = nullptr;
  errno = 0;
  const bool is_float = input.type == Input::Type::kFloat || text.find('.') != std::string::npos;
  const int base = text.starts_with("0x") ? 16 : 10;
  const uint64_t value =
      is_float ? float_bits(std::strtod(text.c_str(), &end), input.size) : std::strtoull(text.c_str(), &end, base);
  const unsigned bits = input.size * 8;
  const bool fits = low_bits(value, bits) == value || sign_extended(value, bits) == static_cast<int64_t>(value);
  if (text.empty() || *end != '\0' || errno != 0 || !fits) {
    throw InputError(cat("--param ", parameter.name, ": '", text, "' is no number of ", counted(input.size, "byte")));
  }
  return low_bits(value, bits);
}

Input::Range parse_range(const DeclaredParameter& parameter, size_t dots, const Input& input) {
  const auto end = [&](const std::string& text) {
    const uint64_t value = parse_value(parameter, text, input);
    return text.starts_with('-') ? sign_extended(value, input.size * 8) : static_cast<int64_t>(value);
  };
  const std::string low = parameter.value.substr(0, dots);
  const std::string high = parameter.value.substr(dots + 2);
  if (input.type != Input::Type::kInteger || (low + high).find('.') != std::string::npos)
    throw InputError(cat("--param ", parameter.name, ": only an integer can have a range"));
  const Input::Range range{end(low), end(high)};
  if (range.low > range.high)
    throw InputError(cat("--param ", parameter.name, ": the range '", parameter.value, "' is empty"));
  return range;
}

}  // namespace

uint64_t float_bits(double value, uint32_t size) {
  return size == sizeof(double) ? std::bit_cast<uint64_t>(value) : std::bit_cast<uint32_t>(static_cast<float>(value));
}

uint64_t nearest_allowed(const Input& input, uint64_t value) {
  const unsigned bits = input.size * 8;
  value = low_bits(value, bits);
  if (input.is_divisor) value = std::max<int64_t>(sign_extended(value, bits), 1);
  if (value % input.multiple_of != 0) value = low_bits(value + input.multiple_of - (value % input.multiple_of), bits);
  if (!input.range) return value;
  const int64_t number = input.range->low < 0 ? sign_extended(value, bits) : static_cast<int64_t>(value);
  return low_bits(std::clamp(number, input.range->low, input.range->high), bits);
}

void declare_value(const DeclaredParameter& parameter, Input& input) {
  if (parameter.value.ends_with('n') && input.type == Input::Type::kInteger) {
    input.multiple_of = parse_value(parameter, parameter.value.substr(0, parameter.value.size() - 1), input);
    if (input.multiple_of == 0) throw InputError(cat("--param ", parameter.name, ": only 0 is a multiple of 0"));
    input.initial = input.multiple_of;
    return;
  }
  const size_t dots = parameter.value.find("..");
  input.is_declared = dots == std::string::npos;
  input.range = input.is_declared ? std::nullopt : std::optional(parse_range(parameter, dots, input));
  input.initial = input.is_declared ? parse_value(parameter, parameter.value, input) : nearest_allowed(input, 1);
}

}  // namespace warplint::simulate
