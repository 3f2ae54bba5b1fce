// Whether the boundary conditions determine the solution. If they do not, training reaches a tiny
// loss and a wrong answer.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "problem/face.hpp"
#include "problem/readers.hpp"

namespace tppinn::problem {
namespace {

constexpr std::array end_names{"lower", "upper"};

std::string place_of(const Face::Sample& sample, const Domain& domain) {
  std::vector<std::string> place;
  for (const expr::Axis axis : domain.space_axes())
    place.push_back(fmt::format("{} = {:.4g}", domain.names[axis], sample.place[axis]));
  place.push_back(
      fmt::format("t = {:.4g}", sample.is_initial ? domain.time().lower : sample.place[expr::T]));
  return fmt::to_string(fmt::join(place, ", "));
}

std::string what_is_lacking(const Verdict& verdict, int written, const Problem& problem) {
  std::set<std::string> names;
  for (const int component : verdict.loose) names.insert(problem.field_of(component).name);
  const std::string need = fmt::format(
      "the equations need {} real condition(s) on this face, or {} can enter through it with any "
      "values",
      verdict.needed, fmt::join(names, " and "));
  if (written == 0)
    return need + ". One at the other end will not do: add it here, or set periodic = true";
  if (written < verdict.needed) return fmt::format("{}. It has only {}", need, written);
  return need +
         ". A condition does not count if it only differentiates along the face, repeats another, "
         "or sets what leaves the domain";
}

/// Fails where the face lacks a condition. Returns whether it is sure to lack none.
bool check_face(const Face& face, const Ends& ends, int side, const Problem& problem) {
  bool is_sure = true;
  for (const Face::Sample& sample : face.samples()) {
    const Verdict verdict = judge(sample.frozen);
    if (sample.is_initial) is_sure &= verdict.is_complete;
    if (!verdict.is_lacking()) continue;
    throw InputError(fmt::format("{}.{}: a boundary condition is missing at {}: {}", ends.origin,
                                 end_names[side], place_of(sample, problem.domain),
                                 what_is_lacking(verdict, ends.written[side], problem)));
  }
  return is_sure;
}

/// Each field of order n needs n/2 conditions at each end, and an odd one at either. Measured
/// values may go without the odd one, since the run is judged against their source.
void check_count(const Ends& ends, const std::array<int, 2>& counts, const Problem& problem) {
  int at_each_end = 0;
  for (const Field& field : problem.fields)
    at_each_end += field.width() * (problem.order(field, ends.axis) / 2);
  const int order = system_order(terms_of(problem.residuals()), problem.components(), ends.axis);
  at_each_end = std::min(at_each_end, order / 2);
  const int total = ends.measured > 0 ? 2 * at_each_end : order;
  if (std::min(counts[0], counts[1]) >= at_each_end && counts[0] + counts[1] >= total) return;
  throw InputError(fmt::format(
      "{}: a boundary condition is missing: the equations need {} real condition(s) along {}, at "
      "least {} at each end, and there are {} at 'lower' and {} at 'upper'; add them, or set "
      "periodic = true",
      ends.origin, total, problem.domain.names[ends.axis], at_each_end, counts[0], counts[1]));
}

}  // namespace

void check_boundary(const Ends& ends, const Problem& problem) {
  std::array<int, 2> counts{};
  bool is_sure = ends.measured == 0;
  for (const int side : {0, 1}) {
    counts[side] = ends.measured + ends.written[side];
    if (ends.measured > 0) continue;
    const Face face(problem, ends.axis, side == 1);
    counts[side] += face.implied();
    is_sure &= check_face(face, ends, side, problem);
  }
  if (!is_sure) check_count(ends, counts, problem);
}

}  // namespace tppinn::problem
