// backend.Episodes, in four launches. Environments are walked side by side, yet episodes are numbered in the order in
// which they end. So the ends are counted first, and the last few, which alone stay in the ring, are found.
#pragma once

#include "sums.cuh"

namespace rl {

// Ends tells whether an episode ended at a sample.
struct Ends {
  const int32_t *terminated, *truncated;

  __device__ Ends(const Seed& seed, const EpisodeEnds& r) : terminated(seed.ints(r.terminated)), truncated(seed.ints(r.truncated)) {}
  __device__ bool operator()(int64_t i) const { return terminated[i] | truncated[i]; }
};

struct Recent {
  double ended;
  struct {
    double clean, length;
  } ring[kRecentEpisodes];
};

// Latest is the rollout's number of ends, and the samples of the last ones, newest first.
struct Latest {
  int64_t finished, samples[kRecentEpisodes];
};

// Sums is over the episodes that one environment finished.
struct Sums {
  double reported, terminated, efficiency;
};

__device__ void episodes_count(const Seed& seed, const EpisodesArgs& a) {
  const double count = sum_over(own_part(seed, a.clean.len), Ends(seed, a.rollout));
  if (threadIdx.x == 0) seed.doubles(a.counts)[seed.index] = count;
}

__device__ void episodes_find(const Seed& seed, const EpisodesArgs& a) {
  __shared__ int32_t thread_counts[kThreads];
  const double* counts = seed.doubles(a.counts);
  Latest& latest = *seed.at<Latest>(a.latest);
  int64_t later = int64_t(sum_over({seed.index + 1, a.counts.len - seed.index - 1}, [&](int64_t i) { return counts[i]; }));
  if (seed.index == 0 && threadIdx.x == 0) latest.finished = later + int64_t(counts[0]);
  if (later >= kRecentEpisodes || counts[seed.index] == 0) return;

  const Ends ends(seed, a.rollout);
  const Range block = own_part(seed, a.clean.len), own = part(threadIdx.x, kThreads, block.count);
  const int64_t first = block.first + own.first, end = first + own.count;
  int32_t count = 0;
  for (int64_t i = first; i < end; i++) count += ends(i);
  thread_counts[threadIdx.x] = count;
  __syncthreads();
  if (count == 0) return;
  for (int thread = threadIdx.x + 1; thread < kThreads; thread++) later += thread_counts[thread];
  for (int64_t i = end - 1; i >= first && later < kRecentEpisodes; i--) {
    if (ends(i)) latest.samples[later++] = i;
  }
}

__device__ void episodes_walk(const Seed& seed, const EpisodesArgs& a) {
  const Range steps = current(seed, a.steps);
  const Ends ends(seed, a.rollout);
  const Latest& latest = *seed.at<Latest>(a.latest);
  Recent& recent = *seed.at<Recent>(a.recent);
  const float *cleans = seed.floats(a.clean), *reports = seed.floats(a.reported);
  double* open = seed.doubles(a.running) + 3 * seed.index;
  double clean = open[0], reported = open[1], length = open[2];
  Sums sums = steps.first > 0 ? seed.at<Sums>(a.sums)[seed.index] : Sums{};
  const int64_t kept = smaller(latest.finished, kRecentEpisodes);

  for (int64_t t = steps.first; t < steps.end(); t++) {
    const int64_t i = t * a.rollout.envs + seed.index;
    clean += cleans[i], reported += reports[i], length++;
    if (!ends(i)) continue;
    if (i >= latest.samples[kept - 1]) {
      int64_t age = 0;
      while (latest.samples[age] != i) age++;
      recent.ring[(uint64_t(recent.ended) + uint64_t(latest.finished - 1 - age)) % kRecentEpisodes] = {clean, length};
      if (a.returns.len) seed.doubles(a.returns)[kept - 1 - age] = reported;
    }
    sums.reported += reported, sums.terminated += seed.ints(a.rollout.terminated)[i];
    if (a.shortest.len) sums.efficiency += fmin(1.0, double(seed.floats(a.shortest)[i]) / length);
    clean = reported = length = 0;
  }
  open[0] = clean, open[1] = reported, open[2] = length;
  seed.at<Sums>(a.sums)[seed.index] = sums;
}

__device__ void episodes_report(const Seed& seed, const EpisodesArgs& a) {
  Recent& recent = *seed.at<Recent>(a.recent);
  const double finished = double(seed.at<Latest>(a.latest)->finished), ended = recent.ended + finished;
  const Range kept{0, int64_t(fmin(ended, double(kRecentEpisodes)))};
  const double clean = sum_over(kept, [&](int64_t i) { return recent.ring[i].clean; });
  const double length = sum_over(kept, [&](int64_t i) { return recent.ring[i].length; });
  const Sums* sums = seed.at<Sums>(a.sums);
  const Range envs{0, a.rollout.envs};
  const double reported = sum_over(envs, [&](int64_t i) { return sums[i].reported; });
  const double terminated = sum_over(envs, [&](int64_t i) { return sums[i].terminated; });
  const double efficiency = sum_over(envs, [&](int64_t i) { return sums[i].efficiency; });
  if (threadIdx.x != 0) return;
  recent.ended = ended;
  double* stats = seed.doubles(a.stats);  // a backend.EpisodeStats
  stats[0] = clean / double(kept.count), stats[1] = length / double(kept.count);
  stats[2] = finished, stats[3] = reported / finished, stats[4] = terminated, stats[5] = efficiency / finished;
}

}  // namespace rl

RL_BLOCK_KERNEL(episodes_count, rl::EpisodesArgs, rl::episodes_count)
RL_BLOCK_KERNEL(episodes_find, rl::EpisodesArgs, rl::episodes_find)
RL_THREAD_KERNEL(episodes_walk, rl::EpisodesArgs, rl::episodes_walk)
RL_BLOCK_KERNEL(episodes_report, rl::EpisodesArgs, rl::episodes_report)
