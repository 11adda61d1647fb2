#pragma once

#include <string>

#include "plan/functions/aggregate_sql.h"

// What the aggregates of bitmaps and sketches share.
namespace freshet::plan {

// Prints a call as the engine's aggregate `name` (engine/functions/heap_aggregate.h), in the form
// that is safe under OVER if need be.
std::string InvokeUnion(const AggregateSql& sql, const std::string& name,
                        std::string_view arguments);
AggregatePrintHook PrintUnion(const char* name);

// `term`, which is how `arg` prints, as an argument of one of the engine's functions. After a join
// DuckDB would copy a bitmap or a sketch for each row that it meets, and this passes its address.
std::string ByAddress(const Expr& arg, const std::string& term);

// For a bind hook: a call of another aggregate. Views then maintain this one as they do that.
ExprPtr AsAggregate(std::string_view name, std::vector<ExprPtr> args);

// Rids a call of DISTINCT where it changes nothing. count(DISTINCT x) of a BITMAP or an HLL becomes
// their union, for CountMembers to finish. Throws for any other DISTINCT of a bitmap or a sketch.
void ResolveDistinct(AggregateCall& call);

// The number of values in a BITMAP or an HLL. Any other expression is returned as it is.
ExprPtr CountMembers(ExprPtr result);

}  // namespace freshet::plan
