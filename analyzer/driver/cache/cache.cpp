#include "analyzer/driver/cache/cache.h"

#include <algorithm>

#include "analyzer/driver/options/configuration.h"
#include "analyzer/model/overlay.h"
#include "analyzer/model/text.h"

namespace warplint::driver {
namespace {

namespace fs = std::filesystem;

std::string digest_of_files(const std::set<std::string>& files) {
  std::string all;
  for (const std::string& file : files) all += digest_of_file(file);
  return digest(all);
}

std::vector<std::string> key_of(Options options) {
  // What is applied to a result afterwards does not divide the cache.
  options.warnings_as_errors = options.excluded_headers = "";
  options.header_filter.reset();
  options.allow_incomplete = false;
  options.most_units.reset();
  std::vector<std::string> key{configuration_text(options), digest_of_file(options.launch_record),
                               join(options.kernels, "\n")};
  for (const KernelSettings& settings : options.kernel_settings) key.push_back(settings.origin);
  return key;
}

/// An entry is the digest of the sources, and the result.
std::optional<FileResult> load(const std::string& entry) {
  const std::optional<std::string> bytes = Store::load(entry);
  if (!bytes) return std::nullopt;
  auto result = deserialized<FileResult>(bytes->substr(kDigestSize));
  if (!bytes->starts_with(digest_of_files(result.sources))) return std::nullopt;
  result.is_from_cache = true;
  return result;
}

void save(const std::string& entry, FileResult& result, fs::file_time_type start) {
  const std::string bytes = digest_of_files(result.sources) + serialized(result);
  // The result of an unsaved text would push out that of the file itself.
  const auto is_passing = [&](const std::string& file) {
    return was_written_since(file, start) || (overlaid_text(file) != nullptr && fs::exists(file));
  };
  try {
    if (std::ranges::none_of(result.sources, is_passing)) Store::save(entry, bytes);
  } catch (const std::exception& error) {
    result.log += cat("warplint: the result was not cached: ", error.what(), '\n');
  }
}

}  // namespace

FileResult cached_result(const Store& store, const Task& task, const std::function<FileResult()>& compute) {
  if (!store.is_on()) return compute();
  const std::string entry = store.entry_of(task, key_of(task.options));
  if (std::optional<FileResult> stored = load(entry)) return std::move(*stored);
  const fs::file_time_type start = fs::file_time_type::clock::now();
  FileResult result = compute();
  if (result.report.failures.empty()) save(entry, result, start);
  return result;
}

}  // namespace warplint::driver
