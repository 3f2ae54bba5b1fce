// Whether a solution keeps within the tables that are looked up at its values.
#pragma once

#include "tppinn/network/model.hpp"
#include "tppinn/stage/context.hpp"

namespace tppinn::march {

/// Says which table the expressions use beyond its range at these points; or else is empty. An
/// argument that was trained may overshoot by ten times the tolerance.
std::string table_overreach(const compute::Device& device, const network::Model& model,
                            std::span<const expr::Real> expressions, const Tensor& points,
                            std::optional<double> tolerance = {});

/// Every rank throws a `SharedFault` if a finished stage has taken any of the problem's tables
/// beyond its range.
void require_table_ranges(const stage::RunContext& context, const network::Model& model);

}  // namespace tppinn::march
