package cli_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// decision is a step of an evaluation, with the input that a user's program would build for it.
type decision struct{ Input, Action []float32 }

// decisionsIn stacks a trajectory's observations as the manual says, without the keys that only the critic saw.
func decisionsIn(t *testing.T, path string, env config.Env) (decisions []decision) {
	t.Helper()
	rows, err := csv.NewReader(bytes.NewReader(read(t, path))).ReadAll()
	check(t, err)
	var stack []float32
	for _, row := range rows[1:] {
		numbers := func(prefix string) (values []float32) {
			for i, name := range rows[0] {
				key, _, _ := strings.Cut(strings.TrimPrefix(name, "observation/"), "[")
				if strings.HasPrefix(name, prefix) && !slices.Contains(env.CriticOnly, key) {
					value, err := strconv.ParseFloat(row[i], 32)
					check(t, err)
					values = append(values, float32(value))
				}
			}
			return values
		}
		frame := numbers("observation")
		if numbers("step")[0] == 0 {
			stack = slices.Repeat(frame, env.FrameStack)
		}
		stack = slices.Concat(stack[len(frame):], frame)
		decisions = append(decisions, decision{stack, numbers("action")})
	}
	return decisions
}

// repeatDecisions follows the manual's two scripts.
const repeatDecisions = `
import sys

for decision in json.load(sys.stdin):
    row = np.array(decision["Input"], np.float32)
    np.testing.assert_allclose(policy.run(["action"], {"observation": row[None]})[0].ravel(), decision["Action"], 0, 1e-5, err_msg="ONNX")
    np.testing.assert_allclose(act(row).ravel(), decision["Action"], 0, 1e-5, err_msg="safetensors")
`

func TestGymReadersOfAPolicyRepeatItsEvaluation(t *testing.T) {
	const (
		ppo    = "algorithm=ppo ppo.n_steps=32 ppo.learning_rate=0.01 network.ortho_init=false "
		veiled = `env.id=gym:veiled:Veiled-v0 env.critic_only=["secret"] `
		sac    = "algorithm=sac sac.learning_starts=64 sac.batch_size=32 sac.learning_rate=0.003 "
		td3    = "algorithm=td3 td3.learning_starts=64 td3.batch_size=32 "
		dqn    = "algorithm=dqn dqn.learning_starts=64 dqn.learning_rate=0.003 "
		choice = `env.id=gym:veiled:VeiledChoice-v0 `
	)
	script := manualScript(t, "## ONNX models") + manualScript(t, "## Safetensors") + repeatDecisions
	testdata, err := filepath.Abs("testdata")
	check(t, err)
	t.Setenv("PYTHONPATH", testdata)
	for name, c := range map[string]struct{ version, sets string }{
		"a critic of its own":   {"1", ppo + "env.id=Pendulum-v1 network.critic_hidden=[5]"},
		"elu":                   {"2", ppo + "env.id=Pendulum-v1 network.activation=elu env.rescale_actions=true"},
		"silu":                  {"2", ppo + "env.id=Pendulum-v1 network.activation=silu"},
		"layer norm":            {"2", ppo + "env.id=Pendulum-v1 network.layer_norm=true env.rescale_actions=true"},
		"a stack":               {"2", ppo + "env.id=Pendulum-v1 env.frame_stack=4 env.rescale_actions=true"},
		"critic-only":           {"2", ppo + veiled},
		"a stack of masks":      {"2", ppo + choice + `env.frame_stack=3 env.critic_only=["secret"]`},
		"sac":                   {"2", sac + "env.id=Pendulum-v1"},
		"td3":                   {"2", td3 + "env.id=Pendulum-v1"},
		"dqn":                   {"1", dqn + choice},
		"sac with everything":   {"2", sac + veiled + "env.frame_stack=2 network.layer_norm=true network.activation=silu network.critic_hidden=[6]"},
		"td3 of a linear actor": {"2", td3 + "env.id=gym:veiled:Veiled-v0 env.frame_stack=2 network.hidden=[] network.critic_hidden=[6]"},
		"dqn on a stack":        {"2", dqn + choice + "env.frame_stack=2"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newDir(t)
			in := func(name string) string { return filepath.Join(dir, name) }
			args := []string{"--out", dir, "--backend", "cpu", "--threads", "1", "--steps", "256"}
			for set := range strings.FieldsSeq("preset=sb3 env.normalize_obs=true env.clip_obs=1.5 network.hidden=[19,8] eval.episodes=2 " + c.sets) {
				args = append(args, "--set", set)
			}
			withGym(t, args...).expect(0)
			trained, err := engine.Open(dir)
			check(t, err)
			withGym(t, "eval", dir, "--env", trained.Config.Env.ID, "--trajectory", in("steps.csv")).expect(0)
			policy, err := trained.Policy(1)
			check(t, err)
			check(t, policy.Export(engine.Exports{ONNX: in("policy.onnx"), Safetensors: in("pendulum.safetensors")}))
			for _, name := range []string{"pendulum.safetensors", rundir.PolicyFile} {
				file, err := rundir.ReadPolicy(in(name))
				check(t, err)
				equal(t, "the version of "+name, file.Metadata[rundir.VersionKey], c.version)
			}

			actor, err := policy.NewActor()
			check(t, err)
			decisions, action := decisionsIn(t, in("steps.csv"), trained.Config.Env), make([]float32, actor.Sizes().Action)
			for _, d := range decisions {
				if check(t, actor.Act(d.Input, action)); !slices.Equal(action, d.Action) {
					t.Fatalf("for %v the actor takes %v, and the evaluation took %v", d.Input, action, d.Action)
				}
			}
			if !slices.ContainsFunc(decisions, func(d decision) bool { return !slices.Equal(d.Action, action) }) {
				t.Error("the policy always takes one action, so the comparison shows little")
			}

			request, err := json.Marshal(decisions)
			check(t, err)
			readers := exec.CommandContext(t.Context(), python(t), "-B", "-c", script)
			readers.Dir, readers.Stdin = dir, bytes.NewReader(request)
			if output, err := readers.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
