#include "checks/registry.h"

#include "analyzer/advise/advise.h"
#include "analyzer/search/grid/grid_check.h"
#include "checks/check.h"

namespace warplint::checks {

using advise::PerfCheck;
using search::GridCheck;

#define CHECK(Type, name) extern const Type name;
#include "checks/list.inc"
#include "checks/perf/list.inc"
#undef CHECK

namespace {

void give_advice(const search::Exploration& exploration, const search::Options& options, search::Analysis& analysis);

struct Registry {
  Registry() {
#define CHECK(Type, name) \
  add(name);              \
  infos.push_back((name).info);
#include "checks/list.inc"
#include "checks/perf/list.inc"
#undef CHECK
    kernel.advise = give_advice;
    std::ranges::sort(infos, {}, &CheckInfo::name);
  }

  void add(const RunCheck& check) { kernel.over_runs.push_back(&check); }
  void add(const FormCheck& check) { kernel.over_form.push_back(&check); }
  void add(const GridCheck& check) { kernel.over_grids.push_back(&check); }
  void add(const SourceCheck& check) { source.push_back(&check); }
  void add(const PerfCheck& check) { perf.push_back(&check); }

  search::Suite kernel;
  std::vector<const SourceCheck*> source;
  std::vector<const PerfCheck*> perf;
  std::vector<CheckInfo> infos;
};

const Registry& registry() {
  static const Registry kRegistry;
  return kRegistry;
}

void give_advice(const search::Exploration& exploration, const search::Options& options, search::Analysis& analysis) {
  advise::advise(registry().perf, exploration, options, analysis);
}

}  // namespace

const search::Suite& kernel_checks() { return registry().kernel; }
const std::vector<const SourceCheck*>& source_checks() { return registry().source; }
const std::vector<CheckInfo>& all_checks() { return registry().infos; }

}  // namespace warplint::checks
