package cli_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/encoding/protowire"
)

// curves holds steps and values under "FOLDER TAG".
type curves map[string][][2]float64

func (c curves) add(folder, tag string, step, value float64) {
	c[folder+" "+tag] = append(c[folder+" "+tag], [2]float64{step, value})
}

// diff allows for float32 in a value, and for nothing in a step.
func (c curves) diff(want curves) string {
	return cmp.Diff(want, c, cmpopts.EquateEmpty(), cmp.Comparer(func(a, b [2]float64) bool {
		return a[0] == b[0] && math.Abs(a[1]-b[1]) <= 1e-6*(1+math.Abs(a[1]+b[1]))
	}))
}

var stableBaselinesTags = map[string]string{
	"episode_return": "rollout/ep_rew_mean", "episode_length": "rollout/ep_len_mean", "epsilon": "rollout/exploration_rate",
	"eval_return": "eval/mean_reward", "eval_success_rate": "eval/success_rate",
	"policy_loss": "train/policy_gradient_loss", "value_loss": "train/value_loss",
	"entropy": "train/entropy_loss", "approx_kl": "train/approx_kl", "clip_fraction": "train/clip_fraction",
	"explained_variance": "train/explained_variance", "learning_rate": "train/learning_rate", "grad_norm": "train/grad_norm",
	"actor_loss": "train/actor_loss", "critic_loss": "train/critic_loss", "ent_coef": "train/ent_coef", "ent_coef_loss": "train/ent_coef_loss",
	"loss": "train/loss", "n_updates": "train/n_updates", "q_value": "train/q_value",
}

func scalarsOf(line map[string]any) map[string]float64 {
	scalars := map[string]float64{"time/fps": line["step"].(float64) / line["seconds"].(float64)}
	for key, value := range line {
		number, exists := value.(float64)
		if !exists || slices.Contains([]string{"seed", "iteration", "step", "seconds"}, key) {
			continue
		}
		_, ofPPO := line["policy_loss"]
		if key == "entropy" {
			if ofPPO {
				number = -number
			} else {
				key = "train/entropy"
			}
		}
		if tag, known := stableBaselinesTags[key]; known {
			key = tag
		} else if !strings.Contains(key, "/") {
			key = "episode/" + key
		}
		scalars[key] = number
	}
	return scalars
}

// loggedCurves is what TensorBoard should show of a run's metrics.jsonl.
func loggedCurves(t *testing.T, dir string) curves {
	t.Helper()
	want, first := curves{}, float64(summary(t, dir).Seeds[0].Seed)
	rounds := map[float64]map[string][]float64{}
	for _, line := range metrics(t, dir) {
		seed, iteration, step := line["seed"].(float64), line["iteration"].(float64), line["step"].(float64)
		if rounds[iteration] == nil {
			rounds[iteration] = map[string][]float64{}
		}
		round := rounds[iteration]
		round["step"] = append(round["step"], step)
		for tag, value := range scalarsOf(line) {
			if round[tag] = append(round[tag], value); seed < first+16 {
				want.add(fmt.Sprint("seed-", seed), tag, step, value)
			}
		}
	}
	mean := func(values []float64) (sum float64) {
		for _, value := range values {
			sum += value
		}
		return sum / float64(len(values))
	}
	for _, iteration := range slices.Sorted(maps.Keys(rounds)) {
		for tag, values := range rounds[iteration] {
			if tag != "step" {
				want.add("mean", tag, math.Floor(mean(rounds[iteration]["step"])), mean(values))
			}
		}
	}
	return want
}

// fields lists the encoded values of one field of a protobuf message, without a length in front.
func fields(message []byte, wanted protowire.Number) (values [][]byte) {
	for len(message) > 0 {
		number, kind, n := protowire.ConsumeTag(message)
		end := n + protowire.ConsumeFieldValue(number, kind, message[n:])
		value := message[n:end]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if message = message[end:]; number == wanted {
			values = append(values, value)
		}
	}
	return values
}

// storedCurves reads every point of every file. Unlike TensorBoard, it forgets none at a restart.
func storedCurves(t *testing.T, dir string) curves {
	t.Helper()
	got, stored := curves{}, files(t, filepath.Join(dir, "tensorboard"))
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		const header, checksum = 12, 4
		for data := []byte(stored[name]); len(data) >= header; {
			end := header + int(binary.LittleEndian.Uint64(data))
			if end+checksum > len(data) {
				break // it is being written
			}
			event := data[header:end]
			data = data[end+checksum:]
			for _, summary := range fields(event, 5) {
				step, _ := protowire.ConsumeVarint(fields(event, 2)[0])
				for _, value := range fields(summary, 1) {
					number := math.Float32frombits(binary.LittleEndian.Uint32(fields(value, 2)[0]))
					got.add(path.Dir(name), string(fields(value, 1)[0]), float64(step), float64(number))
				}
			}
		}
	}
	return got
}

func checkEvents(t *testing.T, dir string) {
	t.Helper()
	if diff := storedCurves(t, dir).diff(loggedCurves(t, dir)); diff != "" {
		t.Errorf("the events (-log +events):\n%.2000s", diff)
	}
}

// manyMazes has more seeds than Q-learning plays at once, so an episode's lines come in pieces.
var manyMazes = strings.Fields(`--env Maze-Dynamic-v0 --set algorithm=q-learning --regulator reflection --seed 5 --seeds 130
	--set q.episodes=3 --set eval.episodes=1`)

func TestEventsHoldTheMetrics(t *testing.T) {
	t.Parallel()
	t.Run("with a seed that fails", func(t *testing.T) {
		dir := newDir(t)
		run(t, with(spoil, smallRun(dir, constant...)...)...).expect(1)
		checkEvents(t, dir)
	})
	t.Run("of so many seeds that they are logged in the background", func(t *testing.T) {
		checkEvents(t, trained(t, "--seeds", "520", "--steps", "64", "--threads", "2", "--set", "eval.episodes=1"))
	})
	t.Run("of q-learning, lengthened", func(t *testing.T) {
		dir := newDir(t)
		succeed(t, slices.Concat(manyMazes, []string{"--out", dir})...)
		checkEvents(t, dir)
		succeed(t, "--out", dir, "--set", "q.episodes=9")
		checkEvents(t, dir)
	})
	t.Run("of a run that had no events", func(t *testing.T) {
		dir := newDir(t)
		check(t, os.CopyFS(dir, os.DirFS("../testdata/tabular-v1")))
		succeed(t, "--out", dir, "--set", "q.episodes=50")
		checkEvents(t, dir)
	})
}

func TestEventsAreLiveAndAKillRepeatsNone(t *testing.T) {
	t.Parallel()
	dir := killed(t)
	before := logged(dir) / 3
	p := live(t, dir)
	p.await(func() bool { return len(storedCurves(t, dir)["mean train/value_loss"]) > before+1 }).kill()
	if logged(dir) == 3*iterations {
		t.Error("the events came only at the end")
	}
	succeed(t, "resume", dir)
	checkEvents(t, dir)
}

func TestOthersEventsAreLeftAlone(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	folder := filepath.Join(dir, "tensorboard")
	check(t, os.CopyFS(folder, os.DirFS(filepath.Join(trained(t, "--steps", "64"), "tensorboard"))))
	write(t, filepath.Join(folder, "seed-1", "000001"), "mine")
	before := files(t, folder)
	live(t, dir).kill()
	succeed(t, "resume", dir)
	after := files(t, folder)
	for name, content := range before {
		equal(t, name, after[name], content)
	}
}

func TestEventsThatCannotBeWrittenAreAnError(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	obstacle := write(t, filepath.Join(dir, "tensorboard"), "mine")
	run(t, smallRun(dir)...).expect(1, "TensorBoard", obstacle)
	equal(t, "the file in the way", string(read(t, obstacle)), "mine")
	check(t, os.Remove(obstacle))
	succeed(t, "resume", dir)
	checkEvents(t, dir)
}

func TestAStudyWritesNoEvents(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	succeed(t, studyOf(t, smallStudy, dir)...)
	for name := range files(t, dir) {
		if strings.Contains(name, "tensorboard") || strings.HasSuffix(name, "birth") {
			t.Errorf("the study has %s", name)
		}
	}
}
