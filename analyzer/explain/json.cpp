#include <cmath>
#include <ranges>

#include <nlohmann/json.hpp>

#include "analyzer/explain/planning.h"
#include "analyzer/report/source_lines.h"

namespace warplint::explain {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

template <typename Range, typename Convert>
Json array_of(const Range& range, Convert convert) {
  Json array = Json::array();
  for (const auto& element : range) array.push_back(convert(element));
  return array;
}

Json unless_zero(uint64_t number) { return number != 0 ? Json(number) : Json(); }

Json place_json(const SourcePlace& place) {
  return place.known() ? Json{{"file", report::display_path(place.file)}, {"line", place.line}} : Json();
}

Json kernel_json(const Explanation& explanation) {
  const auto names = [&](const RoleSet& roles) {
    return array_of(roles, [&](uint32_t role) { return explanation.roles[role].name; });
  };
  const auto role = [](const Role& one) {
    return Json{{"name", one.name},
                {"warps", one.warps},
                {"registers", unless_zero(one.registers)},
                {"work", one.work},
                {"estimatedStall", std::round(100 * one.stalled) / 100},
                {"location", place_json(one.place)}};
  };
  const auto barrier = [&](const Barrier& one) {
    return Json{{"name", one.name},
                {"kind", one.kind},
                {"count", unless_zero(one.count)},
                {"elements", one.elements},
                {"takesBytes", one.takes_bytes},
                {"bytes", unless_zero(one.bytes)},
                {"arrivers", names(one.arrivers)},
                {"waiters", names(one.waiters)},
                {"location", place_json(one.place)}};
  };
  const auto ring = [&](const Ring& one) {
    const Barrier& full = explanation.barriers[one.full];
    const Barrier& empty = explanation.barriers[one.empty];
    return Json{{"full", full.name},
                {"empty", empty.name},
                {"depth", one.depth},
                {"producers", names(full.arrivers)},
                {"consumers", names(empty.arrivers)},
                {"buffers", one.buffers}};
  };
  const auto flags = [&](const GlobalFlags& one) {
    return Json{{"name", one.name},
                {"writers", names(one.writers)},
                {"writeOrders", one.write_orders},
                {"readers", names(one.readers)},
                {"readOrders", one.read_orders},
                {"location", place_json(one.place)}};
  };
  const auto region = [&](const Region& one) {
    return Json{{"name", one.name},
                {"offset", one.offset},
                {"size", one.size},
                {"sizeIsGuessed", one.is_guessed},
                {"writers", names(one.writers)},
                {"readers", names(one.readers)}};
  };
  const auto blockage = [&](const Blockage& one) {
    return Json{{"role", explanation.roles[one.role].name},
                {"obstacle", one.obstacle},
                {"waitsFor", names(one.awaited)},
                {"isCause", one.is_cause},
                {"location", place_json(one.place)}};
  };
  const auto finding = [](const Finding& one) {
    return Json{{"check", one.check},
                {"level", level_name(one.level)},
                {"message", one.message},
                {"location", place_json(one.place)}};
  };

  Json inputs = Json::object();
  for (const auto& [name, value] : explanation.inputs) inputs[name] = value;
  Json bottleneck;
  if (!explanation.bottleneck.text.empty()) {
    bottleneck = {{"limit", explanation.bottleneck.limit},
                  {"text", explanation.bottleneck.text},
                  {"cycles", explanation.bottleneck.cycles}};
    for (const Load& load : explanation.bottleneck.loads) bottleneck["busy"][load.unit] = load.share;
  }
  const KernelSummary& kernel = explanation.kernel;
  const auto unchecked = [&](const LedgerEntry& entry) {
    return Json{{"kind", approximation_name(entry.kind)},
                {"isGap", is_gap(entry.kind)},
                {"text", entry.text},
                {"location", place_json(entry.place.known() ? entry.place : kernel.place)}};
  };
  return {{"name", kernel.name},
          {"symbol", kernel.symbol},
          {"target", kernel.target},
          {"location", place_json(kernel.place)},
          {"verdict", verdict_name(kernel.verdict)},
          {"reason", kernel.reason},
          {"unchecked", array_of(kernel.unchecked.entries, unchecked)},
          {"caveat", explanation.caveat},
          {"block", explanation.block},
          {"cluster", explanation.cluster},
          {"inputs", inputs},
          {"roles", array_of(explanation.roles, role)},
          {"barriers", array_of(explanation.barriers, barrier)},
          {"rings", array_of(explanation.rings, ring)},
          {"globalFlags", array_of(explanation.flags, flags)},
          {"sharedMemory", array_of(explanation.shared_memory, region)},
          {"tensorMemory", array_of(explanation.tensor_memory, region)},
          {"estimatedBottleneck", bottleneck},
          {"deadlock", array_of(explanation.deadlock, blockage)},
          {"findings", array_of(explanation.findings, finding)}};
}

Json planned_operation_json(const advise::plan::Plan& plan, advise::plan::OperationId id) {
  const advise::plan::Operation& operation = plan.graph.operations[id];
  const advise::plan::EventId done = plan.problem.done[id];
  return {{"name", operation.name},
          {"kind", advise::plan::kKindNames[static_cast<size_t>(operation.kind)]},
          {"location", operation.places.empty() ? Json() : place_json(operation.places.front())},
          {"start", plan.solution.times[id]},
          {"latency", operation.latency},
          {"wait", done != id ? Json(plan.solution.times[done]) : Json()}};
}

void add_plan(const advise::plan::Plan& plan, Json& json) {
  const auto role = [&](const advise::plan::Role& one) {
    Json operations = Json::array();
    for (const advise::plan::EventId event : one.events) {
      if (event < plan.graph.operations.size()) operations.push_back(planned_operation_json(plan, event));
    }
    return Json{{"name", one.name},
                {"warps", array_of(std::views::iota(one.first_warp, one.first_warp + one.warps), std::identity())},
                {"registers", one.registers},
                {"registersNeeded", unless_zero(one.registers_needed)},
                {"operations", operations}};
  };
  const auto split = [&](const advise::plan::Split& one) {
    constexpr std::array kCauses{"variable latency",       "blocking", "registers", "blocking", "registers or blocking",
                                 "registers and blocking", "unsettled"};
    return Json{{"roles", array_of(one.roles, [&](uint32_t index) { return plan.roles[index].name; })},
                {"constraint", kCauses[static_cast<size_t>(one.cause)]},
                {"text", cause_text(plan, one)}};
  };
  json["interval"] = plan.solution.interval;
  json["lowerBound"] = plan.lower_bound;
  json["isOptimal"] = plan.is_optimal();
  json["roles"] = array_of(plan.roles, role);
  json["splits"] = array_of(plan.splits, split);
  for (size_t index = 0; index < plan.problem.rings.size(); ++index) {
    const advise::plan::Ring& ring = plan.problem.rings[index];
    if (!plan.problem.is_used(ring, plan.solution)) continue;
    json["rings"].push_back(
        {{"tiles", array_of(ring.tiles, [&](uint32_t tile) { return plan.graph.tiles[tile].name; })},
         {"storage", advise::plan::kStorageNames[static_cast<size_t>(ring.storage)]},
         {"bytes", ring.bytes},
         {"depth", plan.solution.depths[index]}});
  }
}

Json planning_json(const Planning& planning) {
  Json json{{"name", planning.today.kernel.name},
            {"location", place_json(planning.today.kernel.place)},
            {"target", planning.target()},
            {"reason", planning.obstacle},
            {"text", verdict_text(planning)},
            {"remarks", planning.today.plan->remarks},
            {"currentInterval", unless_zero(planning.current_interval)},
            {"interval", Json()},
            {"lowerBound", Json()},
            {"isOptimal", false},
            {"isNearBest", is_near_best(planning)},
            {"rowFactor", planning.rows},
            {"roles", Json::array()},
            {"splits", Json::array()},
            {"rings", Json::array()}};
  if (planning.plan) add_plan(*planning.plan, json);
  return json;
}

void write_document(const Json& kernels, std::ostream& out) {
  out << Json{{"version", kVersion}, {"kernels", kernels}}.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace

void write_json(const std::vector<Explanation>& kernels, std::ostream& out) {
  write_document(array_of(kernels, kernel_json), out);
}

void write_plan_json(const std::vector<Planning>& plannings, std::ostream& out) {
  write_document(array_of(plannings, planning_json), out);
}

}  // namespace warplint::explain
