#include "analyzer/driver/host_survey.h"

#include <numeric>

#include "analyzer/driver/names.h"

namespace warplint::driver {
namespace {

launch::KernelLimits limits_of(const ptx::Function& kernel) {
  const auto product = [&](const std::string& directive) -> uint32_t {
    const auto found = kernel.directives.find(directive);
    if (found == kernel.directives.end() || found->second.empty()) return 0;
    return std::reduce(found->second.begin(), found->second.end(), 1U, std::multiplies());
  };
  launch::KernelLimits limits{std::max(product("maxntid"), product("reqntid")), product("minnctapersm"),
                              product("reqnctapercluster")};
  for (const ptx::Scope& scope : kernel.scopes) {
    for (const ptx::Variable& variable : scope.variables)
      limits.static_shared_bytes += variable.space == ptx::Space::kShared ? variable.size : 0;
  }
  return limits;
}

unsigned version_of(const std::string& target) {
  const size_t start = target.find_first_of("0123456789");
  return start != std::string::npos ? std::stoul(target.substr(start)) : 0;
}

}  // namespace

HostSurvey::HostSurvey(Unit& unit, const ptx::Module& module) : obstacle_(unit.host_obstacle) {
  if (!unit.host) return;
  const std::vector<launch::KernelStub>& stubs = unit.host->kernels;
  launch::World world{.code = unit.host,
                      .target = version_of(module.target),
                      .limits = std::vector<launch::KernelLimits>(stubs.size()),
                      .terms = symbolic::Terms()};
  std::map<std::string, uint32_t> by_name;
  // nvcc names a kernel with internal linkage in its own way.
  for (uint32_t index = 0; index < stubs.size(); ++index) by_name[kernel_name(stubs[index].symbol)] = index;
  for (uint32_t index = 0; index < stubs.size(); ++index) by_name[stubs[index].symbol] = index;
  for (const ptx::Function& function : module.functions) {
    if (!function.is_kernel) continue;
    const auto found = by_name.find(by_name.contains(function.name) ? function.name : kernel_name(function.name));
    if (found != by_name.end()) world.limits[indices_[function.name] = found->second] = limits_of(function);
  }
  survey_ = launch::survey(std::move(world));
  for (const auto& [symbol, index] : indices_) {
    LaunchFacts& facts = unit.kernels[symbol].launch;
    facts.tensor_maps.insert(facts.tensor_maps.begin(), survey_->tensor_maps[index].begin(),
                             survey_->tensor_maps[index].end());
    for (const launch::Site& site : survey_->sites)
      facts.is_programmatic |= site.kernel == index && site.is_programmatic;
  }
}

void HostSurvey::describe(const std::string& symbol, search::Options& options) const {
  options.host = {};
  options.host_unchecked = {};
  // A record has all that a launcher could tell.
  if (!options.launch.arguments.empty()) return;
  if (!obstacle_.empty())
    options.host_unchecked.record(Approximation::kHostCode,
                                  cat("its launches are like the guessed ones, since ", obstacle_));
  if (const auto found = indices_.find(symbol); found != indices_.end()) {
    options.host = {&*survey_, found->second};
    options.host_unchecked.add(survey_->unchecked[found->second]);
  }
}

std::string HostSurvey::symbol_of(uint32_t index) const {
  const auto found = std::ranges::find_if(indices_, [&](const auto& entry) { return entry.second == index; });
  return found != indices_.end() ? found->first : "";
}

bool HostSurvey::is_surely_launched(const std::string& symbol) const {
  const auto found = indices_.find(symbol);
  return found != indices_.end() && std::ranges::any_of(survey_->sites, [&](const launch::Site& site) {
           return site.kernel == found->second && site.is_certain;
         });
}

}  // namespace warplint::driver
