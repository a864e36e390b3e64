#include "analyzer/launch/host/contents.h"

#include <algorithm>

namespace warplint::launch {
namespace {

Cell clipped(Cell cell, int64_t start, int64_t end) {
  const int64_t dropped = std::max<int64_t>(start - cell.start, 0);
  cell.size = std::min(cell.end(), end) - cell.start - dropped;
  cell.start += dropped;
  cell.skipped += dropped;
  return cell;
}

}  // namespace

Contents Contents::of_outside(ObjectId object) {
  Contents all;
  all.cells_.push_back({.start = -kLargestSize,
                        .size = 2 * kLargestSize,
                        .skipped = -kLargestSize,
                        .outside = object,
                        .kind = Cell::Kind::kOutside});
  return all;
}

std::vector<Cell>::const_iterator Contents::first_past(int64_t offset) const {
  return std::ranges::upper_bound(cells_, offset, {}, &Cell::end);
}

std::optional<Word> Contents::read(int64_t start, unsigned bytes, symbolic::Terms& terms,
                                   const OutsideReader& read_outside) const {
  const int64_t end = start + bytes;
  std::optional<Word> whole;
  const auto append = [&](const Word& part) { whole = whole ? terms.concat(*whole, part) : part; };
  int64_t at = start;
  for (auto next = first_past(start); next != cells_.end() && next->start < end; ++next) {
    const Cell cell = clipped(*next, start, end);
    if (cell.start > at) append(symbolic::constant(0, 8 * (cell.start - at)));
    at = cell.end();
    if (cell.kind == Cell::Kind::kWord) {
      append(terms.extract(cell.word, 8 * cell.skipped, 8 * cell.size));
    } else if (cell.kind == Cell::Kind::kFill) {
      for (int64_t byte = 0; byte < cell.size; ++byte) append(cell.word);
    } else if (const std::optional<Word> part = read_outside(cell.outside, cell.skipped, cell.size)) {
      append(*part);
    } else {
      return std::nullopt;
    }
  }
  if (at < end) append(symbolic::constant(0, 8 * (end - at)));
  return whole;
}

std::vector<Cell>::iterator Contents::erase(int64_t start, int64_t end) {
  auto first = cells_.begin() + (first_past(start) - cells_.begin());
  if (first != cells_.end() && first->start < start) {
    const Cell ahead = clipped(*first, first->start, start);
    *first = clipped(*first, start, first->end());
    first = cells_.insert(first, ahead) + 1;
  }
  const auto last = cells_.begin() + (first_past(end) - cells_.begin());
  if (last != cells_.end() && last->start < end) *last = clipped(*last, end, last->end());
  return cells_.erase(first, last);
}

void Contents::write(const Cell& cell) {
  if (cell.size == 0) return;
  const auto same = cells_.begin() + (first_past(cell.start) - cells_.begin());
  if (same != cells_.end() && same->start == cell.start && same->size == cell.size) {
    *same = cell;
  } else {
    cells_.insert(erase(cell.start, cell.end()), cell);
  }
}

Contents Contents::slice(int64_t start, int64_t size) const {
  Contents part;
  for (auto next = first_past(start); size > 0 && next != cells_.end() && next->start < start + size; ++next)
    part.cells_.emplace_back(clipped(*next, start, start + size)).start -= start;
  return part;
}

void Contents::paste(int64_t start, int64_t size, const Contents& slice) {
  if (size == 0) return;
  const auto first = cells_.insert(erase(start, start + size), slice.cells_.begin(), slice.cells_.end());
  for (Cell& cell : std::span(first, slice.cells_.size())) cell.start += start;
}

}  // namespace warplint::launch
