// Window[f OVER p, g OVER q](R) = Window[g OVER q](Window[f OVER p](R))

#include <algorithm>
#include <utility>

#include "plan/rewrite/rewrites.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

NodePtr Stack(const Node& node, const Window& window) {
  std::vector<Window> layers;
  for (WindowCall call : window.calls) {
    auto layer = std::ranges::find_if(layers, [&](const Window& other) {
      return std::ranges::is_permutation(other.calls.front().partition, call.partition, SameExpr);
    });
    if (layer == layers.end()) {
      layer = layers.emplace(layer);
    } else {
      call.partition = layer->calls.front().partition;
    }
    layer->calls.push_back(std::move(call));
  }
  // Only the top layer can become a TopK, since those above a layer need all of its rows.
  std::ranges::stable_sort(layers, {}, IsOneRanking);
  NodePtr rows = node.inputs.front();
  for (Window& layer : layers) rows = MakeNode(std::move(layer), {rows});
  return Keep(rows, node.columns);
}

}  // namespace

NodePtr StackWindows(const NodePtr& root) {
  return ReplaceNodes(root, [](const NodePtr& node) {
    const auto* window = node->As<Window>();
    return window ? Stack(*node, *window) : node;
  });
}

}  // namespace freshet::plan
