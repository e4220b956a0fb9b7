// Code generated from backend/cuda/internal/abi, which explains each struct. DO NOT EDIT.
#pragma once

#include <stdint.h>

namespace rl {

using Pointer = char*;

constexpr int kAdamBeginLink = 3;
constexpr int kAdamEntries = 4;
constexpr int kAdamLink = 12;
constexpr int kClearLink = 2;
constexpr int kCopyLink = 1;
constexpr int kCrew = 128;
constexpr int kELU = 2;
constexpr int kFewInputs = 24;
constexpr int kFewRows = 16;
constexpr int kFirstNotFinite = 6;
constexpr int kGateLink = 8;
constexpr int kIdentity = -1;
constexpr int kInverseNormEpsilon = 100000;
constexpr int kLargeRing = 3;
constexpr int kLargeTile = 128;
constexpr int kLoose = 32768;
constexpr int kMapLink = 0;
constexpr int kMaximum = 3;
constexpr int kMean = 1;
constexpr int kMeanAndVariance = 5;
constexpr int kMergeLanes = 4;
constexpr int kMinibatchMergeLink = 7;
constexpr int kMinimum = 2;
constexpr int kNoParameter = 65535;
constexpr int kNorm = 4;
constexpr int kNormLink = 11;
constexpr int kOptimizerStateQuads = 33;
constexpr int kPassLink = 10;
constexpr int kQuad = 4;
constexpr int kReLU = 1;
constexpr int kRecentEpisodes = 100;
constexpr int kReduceLink = 4;
constexpr int kReduceMergeLink = 5;
constexpr int kReduceThinLink = 6;
constexpr int kShuffleLink = 9;
constexpr int kSiLU = 3;
constexpr int kSlice = 16;
constexpr int kSliceLineBytes = 136;
constexpr int kSmallRing = 4;
constexpr int kSmallTile = 64;
constexpr int kStepsAhead = 16;
constexpr int kStrip = 64;
constexpr int kTanh = 0;
constexpr int kTeam = 8;
constexpr int kThreads = 256;
constexpr int kTileRows = 64;
constexpr int kWarp = 32;

struct Tensor {
  int64_t len, offset, counter, step;
};
static_assert(sizeof(Tensor) == 8 * 4);

struct Gates {
  Tensor flags[3];
};
static_assert(sizeof(Gates) == 8 * 12);

struct Frame {
  Pointer slabs, table;
  int64_t slab_bytes, key_offset, active_offset, seeds, share;
  Gates gates;
};
static_assert(sizeof(Frame) == 8 * 19);

struct AdvanceArgs {
  int64_t counter, times;
};
static_assert(sizeof(AdvanceArgs) == 8 * 2);

struct TransferArgs {
  int64_t offset, words_per_seed, first, count;
  Pointer host;
};
static_assert(sizeof(TransferArgs) == 8 * 5);

struct Link {
  int64_t kernel, share;
  Gates gates;
  int64_t args[24];
};
static_assert(sizeof(Link) == 8 * 38);

struct ChainArgs {
  int64_t count, heads, arrivals;
  Link links[12];
};
static_assert(sizeof(ChainArgs) == 8 * 459);

struct Call {
  int64_t which, operands;
};
static_assert(sizeof(Call) == 8 * 2);

struct ReduceArgs {
  int64_t kind;
  Tensor values, order, out;
  int64_t doubles, rows, width, parts, part_rows;
  Tensor partials;
};
static_assert(sizeof(ReduceArgs) == 8 * 22);

struct Report {
  Tensor means, sums;
  int64_t samples;
  Tensor lines;
};
static_assert(sizeof(Report) == 8 * 13);

struct ShardsArgs {
  Tensor partials, gradient;
  Report report;
  int64_t entries, lanes, runs;
};
static_assert(sizeof(ShardsArgs) == 8 * 24);

struct Copy {
  Tensor from, to;
};
static_assert(sizeof(Copy) == 8 * 8);

struct Clear {
  Tensor tensor;
};
static_assert(sizeof(Clear) == 8 * 4);

struct Stream {
  int64_t purpose;
  Tensor round;
};
static_assert(sizeof(Stream) == 8 * 5);

struct Shuffle {
  Stream stream;
  int64_t epoch;
  Tensor order;
};
static_assert(sizeof(Shuffle) == 8 * 10);

struct EpisodeEnds {
  int64_t steps, envs;
  Tensor terminated, truncated;
};
static_assert(sizeof(EpisodeEnds) == 8 * 10);

struct Episodes {
  EpisodeEnds rollout;
  Tensor clean, reported, shortest, running, recent, stats, returns;
};
static_assert(sizeof(Episodes) == 8 * 38);

struct Chunks {
  int64_t counter, size, total;
};
static_assert(sizeof(Chunks) == 8 * 3);

struct EpisodesArgs : Episodes {
  Chunks steps;
  Tensor counts, latest, sums;
};
static_assert(sizeof(EpisodesArgs) == 8 * 53);

struct Dense {
  int64_t in, out, weight, bias;
};
static_assert(sizeof(Dense) == 8 * 4);

struct LayerNorm {
  int64_t width, gain, bias;
};
static_assert(sizeof(LayerNorm) == 8 * 3);

struct Stage : Dense {
  LayerNorm norm;
  int64_t activation;
};
static_assert(sizeof(Stage) == 8 * 8);

struct ResidentLayer : Stage {
  int64_t weights, biases, x, y, notes, stride, entry;
};
static_assert(sizeof(ResidentLayer) == 8 * 15);

struct ResidentNetwork {
  Tensor parameters;
  int64_t depth;
  ResidentLayer layers[8];
};
static_assert(sizeof(ResidentNetwork) == 8 * 125);

struct PlayArgs {
  Chunks steps;
  int64_t counter, envs, group, pitch;
  ResidentNetwork actor;
  Tensor input, output;
  Call before, after;
};
static_assert(sizeof(PlayArgs) == 8 * 144);

struct Rows {
  Tensor values, order;
  int64_t width, scratch;
};
static_assert(sizeof(Rows) == 8 * 10);

struct LayerArgs {
  Chunks chunks;
  Rows x, y, slopes;
  Tensor weights, biases, only;
  int64_t activation;
};
static_assert(sizeof(LayerArgs) == 8 * 46);

struct InputGradientArgs {
  Chunks chunks;
  Rows x, dy, slopes;
  Tensor weights;
  int64_t activation, add;
};
static_assert(sizeof(InputGradientArgs) == 8 * 39);

struct WeightGradientArgs {
  Chunks chunks;
  Rows x, dy;
  Tensor d_weights, d_biases;
  int64_t add, shards;
  Tensor partials;
};
static_assert(sizeof(WeightGradientArgs) == 8 * 37);

struct LossArgs {
  Chunks chunks;
  Call loss;
  Tensor mean_terms, sum_terms;
  Report report;
};
static_assert(sizeof(LossArgs) == 8 * 26);

struct ForwardArgs {
  Chunks chunks;
  int64_t block_rows, pitch;
  ResidentNetwork network;
  Tensor input, order, output, only;
};
static_assert(sizeof(ForwardArgs) == 8 * 146);

struct Pass {
  ResidentNetwork network;
  Tensor input, rows, gradient;
  Call loss;
  Report report;
  int64_t output_gradient, terms, entries, held;
  Tensor partials;
};
static_assert(sizeof(Pass) == 8 * 160);

struct MinibatchArgs {
  Chunks chunks;
  int64_t shards;
  Pass passes[2];
};
static_assert(sizeof(MinibatchArgs) == 8 * 324);

struct AdamBeginArgs {
  Tensor steps, learning_rate, norm, max_norm, constants, step;
};
static_assert(sizeof(AdamBeginArgs) == 8 * 24);

struct AdamArgs {
  Tensor parameters, gradient, mean, square, step;
  AdvanceArgs advance;
};
static_assert(sizeof(AdamArgs) == 8 * 22);

struct FinishArgs {
  Chunks chunks;
  Stage stage;
  Tensor parameters, only;
  Rows y, notes;
};
static_assert(sizeof(FinishArgs) == 8 * 39);

struct NormGradientArgs : WeightGradientArgs {
  FinishArgs of;
};
static_assert(sizeof(NormGradientArgs) == 8 * 76);

struct PartialSums {
  Tensor d_weights, d_biases, partials;
  int64_t shards;
};
static_assert(sizeof(PartialSums) == 8 * 13);

struct MergeArgs {
  Chunks chunks;
  int64_t add;
  PartialSums sums[8];
};
static_assert(sizeof(MergeArgs) == 8 * 108);

struct Adam {
  Tensor parameters, gradient, mean, square, steps, learning_rate, norm, max_norm, constants;
};
static_assert(sizeof(Adam) == 8 * 36);

struct ResidentOptimizer : Adam {
  int64_t quads, indices, places, held[3];
  Tensor spilt;
  int64_t state;
};
static_assert(sizeof(ResidentOptimizer) == 8 * 47);

struct UpdateArgs {
  Chunks turns;
  int64_t outer, inner, inner_times;
  ResidentNetwork networks[2];
  ResidentOptimizer optimizer;
  int64_t body, after, end, words[184];
};
static_assert(sizeof(UpdateArgs) == 8 * 490);

struct UpdatePass {
  int64_t network;
  Tensor input, rows, means, sums;
  int64_t sums_entry;
  Call loss;
  int64_t output_gradient, terms, totals;
};
static_assert(sizeof(UpdatePass) == 8 * 23);

}  // namespace rl
