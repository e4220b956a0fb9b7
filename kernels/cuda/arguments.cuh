// Code generated from backend/cuda/internal/abi, which explains each struct. DO NOT EDIT.
#pragma once

#include <stdint.h>

namespace rl {

using Pointer = char*;

constexpr int kAccumulateLink = 1;
constexpr int kAdamBeginLink = 3;
constexpr int kAdamEntries = 4;
constexpr int kCheckFiniteLink = 4;
constexpr int kClearLink = 0;
constexpr int kGradientNormLink = 5;
constexpr int kIdentity = -1;
constexpr int kMomentsLink = 6;
constexpr int kQuad = 4;
constexpr int kReLU = 1;
constexpr int kRecentEpisodes = 100;
constexpr int kStopAboveLink = 2;
constexpr int kTanh = 0;
constexpr int kThreads = 256;
constexpr int kTile = 64;
constexpr int kTileRows = 64;
constexpr int kWarp = 32;

struct Frame {
  Pointer slabs, table;
  int64_t slab_bytes, key_offset, active_offset, seeds, share;
};
static_assert(sizeof(Frame) == 8 * 7);

struct Segment {
  int64_t gaussian, size, output, action, log_std;
};
static_assert(sizeof(Segment) == 8 * 5);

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
  int64_t kernel, share, args[20];
};
static_assert(sizeof(Link) == 8 * 22);

struct ChainArgs {
  int64_t count;
  Link links[12];
};
static_assert(sizeof(ChainArgs) == 8 * 265);

struct Tensor {
  int64_t len, offset, counter, step;
};
static_assert(sizeof(Tensor) == 8 * 4);

struct Copy {
  Tensor from, to;
};
static_assert(sizeof(Copy) == 8 * 8);

struct Clear {
  Tensor tensor;
};
static_assert(sizeof(Clear) == 8 * 4);

struct Accumulate {
  Tensor values, totals;
};
static_assert(sizeof(Accumulate) == 8 * 8);

struct StopAbove {
  Tensor value, limit;
};
static_assert(sizeof(StopAbove) == 8 * 8);

struct CheckFinite {
  Tensor values;
  int64_t code;
  Tensor fault;
};
static_assert(sizeof(CheckFinite) == 8 * 9);

struct CheckFiniteArgs : CheckFinite {
  Tensor firsts;
};
static_assert(sizeof(CheckFiniteArgs) == 8 * 13);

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

struct MomentsArgs {
  Tensor values, order;
  int64_t rows, width, parts;
  Tensor partials, out;
};
static_assert(sizeof(MomentsArgs) == 8 * 19);

struct TrackArgs {
  Tensor batch;
  int64_t rows;
  Tensor stats;
};
static_assert(sizeof(TrackArgs) == 8 * 9);

struct Scaling {
  Tensor stats;
  int64_t center;
  Tensor out;
};
static_assert(sizeof(Scaling) == 8 * 9);

struct Normalize {
  Tensor scaling, clip, in, out;
};
static_assert(sizeof(Normalize) == 8 * 16);

struct VarianceWeights {
  Tensor delta, moments, weight;
};
static_assert(sizeof(VarianceWeights) == 8 * 12);

struct VarianceWeightsArgs : VarianceWeights {
  Tensor sums;
};
static_assert(sizeof(VarianceWeightsArgs) == 8 * 16);

struct Corrupt {
  int64_t envs;
  Stream stream;
  Tensor settings, clean, reported;
};
static_assert(sizeof(Corrupt) == 8 * 18);

struct Rollout {
  int64_t steps, envs;
  Tensor terminated, truncated;
};
static_assert(sizeof(Rollout) == 8 * 10);

struct Discount {
  Rollout rollout;
  Tensor gamma, reward, returns, running;
};
static_assert(sizeof(Discount) == 8 * 26);

struct Chunks {
  int64_t counter, size, total;
};
static_assert(sizeof(Chunks) == 8 * 3);

struct DiscountArgs : Discount {
  Chunks steps;
};
static_assert(sizeof(DiscountArgs) == 8 * 29);

struct Advantages {
  Rollout rollout;
  Tensor gamma, lambda, reward, value, final_value, delta, advantage, target;
};
static_assert(sizeof(Advantages) == 8 * 42);

struct AdvantagesArgs : Advantages {
  Chunks steps;
};
static_assert(sizeof(AdvantagesArgs) == 8 * 45);

struct Episodes {
  Rollout rollout;
  Tensor clean, reported, shortest, running, recent, stats, returns;
};
static_assert(sizeof(Episodes) == 8 * 38);

struct EpisodesArgs : Episodes {
  Chunks steps;
  Tensor counts, latest, sums;
};
static_assert(sizeof(EpisodesArgs) == 8 * 53);

struct Head {
  int64_t table_index, count, outputs, actions;
  Tensor log_std, mask;
};
static_assert(sizeof(Head) == 8 * 12);

struct TransitionsArgs {
  Head head;
  Tensor observation, next, action, low, high, terminated, features, continues;
};
static_assert(sizeof(TransitionsArgs) == 8 * 44);

struct Gather {
  Tensor values, rows, out;
};
static_assert(sizeof(Gather) == 8 * 12);

struct Replace {
  Tensor values, with, if_, only, out;
};
static_assert(sizeof(Replace) == 8 * 20);

struct SampleArgs {
  Head head;
  Tensor output;
  int64_t greedy;
  Stream stream;
  int64_t step;
  Tensor low, high, action, log_prob, control;
};
static_assert(sizeof(SampleArgs) == 8 * 43);

struct SampleMaskedArgs : SampleArgs {
  Tensor masked;
};
static_assert(sizeof(SampleMaskedArgs) == 8 * 47);

struct Envs {
  Tensor options, limit, state, elapsed, episodes;
  int64_t purpose;
};
static_assert(sizeof(Envs) == 8 * 21);

struct ResetArgs {
  Envs envs;
  Tensor observation;
};
static_assert(sizeof(ResetArgs) == 8 * 25);

struct StepArgs {
  Envs envs;
  Tensor control, reward, terminated, truncated, next, observation, readout;
  int64_t no_reset;
};
static_assert(sizeof(StepArgs) == 8 * 50);

struct Layer {
  int64_t in, out, weight, bias;
};
static_assert(sizeof(Layer) == 8 * 4);

struct ResidentLayer : Layer {
  int64_t weights, biases, x, y;
};
static_assert(sizeof(ResidentLayer) == 8 * 8);

struct ResidentNetwork {
  Tensor parameters;
  int64_t activation, depth;
  ResidentLayer layers[8];
};
static_assert(sizeof(ResidentNetwork) == 8 * 70);

struct PlayArgs {
  Chunks steps;
  int64_t counter, group, pitch;
  ResidentNetwork actor;
  Tensor input;
  Normalize normalize;
  SampleArgs sample;
  StepArgs step;
};
static_assert(sizeof(PlayArgs) == 8 * 189);

struct Rows {
  Tensor values, order;
  int64_t width, scratch;
};
static_assert(sizeof(Rows) == 8 * 10);

struct LayerArgs {
  Chunks chunks;
  Rows x, y;
  Tensor weights, biases, only;
  int64_t activation;
};
static_assert(sizeof(LayerArgs) == 8 * 36);

struct InputGradientArgs {
  Chunks chunks;
  Rows x, dy;
  Tensor weights;
  int64_t activation;
};
static_assert(sizeof(InputGradientArgs) == 8 * 28);

struct WeightGradientArgs {
  Chunks chunks;
  Rows x, dy;
  Tensor d_weights, d_biases;
  int64_t shards;
  Tensor partials;
};
static_assert(sizeof(WeightGradientArgs) == 8 * 36);

struct Minibatch {
  Chunks chunks;
  Tensor rows, outputs, weight;
  int64_t columns;
  Tensor sums;
};
static_assert(sizeof(Minibatch) == 8 * 20);

struct PolicyLoss {
  Head head;
  Tensor action, old_log_prob, advantage, moments, clip_range, entropy_weight;
};
static_assert(sizeof(PolicyLoss) == 8 * 36);

struct PolicyLossArgs {
  Minibatch minibatch;
  PolicyLoss loss;
};
static_assert(sizeof(PolicyLossArgs) == 8 * 56);

struct ValueLoss {
  Tensor target, old_value, weight, clip_range, coefficient, pessimistic, tolerance, loss;
};
static_assert(sizeof(ValueLoss) == 8 * 32);

struct ValueLossArgs {
  Minibatch minibatch;
  ValueLoss loss;
};
static_assert(sizeof(ValueLossArgs) == 8 * 52);

struct Report {
  Tensor means, log_std_gradient;
};
static_assert(sizeof(Report) == 8 * 8);

struct ReportLossArgs {
  Minibatch minibatch;
  Report report;
};
static_assert(sizeof(ReportLossArgs) == 8 * 28);

struct ForwardArgs {
  Chunks chunks;
  int64_t block_rows, pitch;
  ResidentNetwork network;
  Tensor input, output, only;
};
static_assert(sizeof(ForwardArgs) == 8 * 87);

struct Pass {
  ResidentNetwork network;
  Tensor input, rows, weight, gradient;
  Report report;
  int64_t outputs, terms, entries;
  Tensor partials, sums;
};
static_assert(sizeof(Pass) == 8 * 105);

struct MinibatchArgs {
  Chunks chunks;
  int64_t shards, shard_rows, policy_first;
  Pass passes[2];
  PolicyLoss policy;
  ValueLoss value;
};
static_assert(sizeof(MinibatchArgs) == 8 * 284);

struct GradientNorm {
  Tensor gradient, norm;
};
static_assert(sizeof(GradientNorm) == 8 * 8);

struct GradientNormArgs : GradientNorm {
  Tensor sums;
};
static_assert(sizeof(GradientNormArgs) == 8 * 12);

struct AdamBeginArgs {
  Tensor steps, learning_rate, norm, max_norm, step;
};
static_assert(sizeof(AdamBeginArgs) == 8 * 20);

struct AdamArgs {
  Tensor parameters, gradient, mean, square, step;
};
static_assert(sizeof(AdamArgs) == 8 * 20);

}  // namespace rl
