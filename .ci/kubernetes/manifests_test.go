// Package kubernetes checks examples/kubernetes against the API's own types. It is a module of its own, so that rltrain
// does not depend on Kubernetes.
package kubernetes

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"k8s.io/utils/ptr"
)

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// decode is as strict as the API server: it refuses a field that is unknown, repeated or in the wrong letter case.
func decode(t *testing.T, text string) (runtime.Object, error) {
	t.Helper()
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(batch.AddToScheme, core.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	object, _, err := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer().Decode([]byte(text), nil, nil)
	return object, err
}

// load returns the file's object of that type.
func load[T runtime.Object](t *testing.T, name string) (typed T) {
	t.Helper()
	for document := range strings.SplitSeq(read(t, "examples/kubernetes/"+name), "\n---\n") {
		object, err := decode(t, document)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if typed, ok := object.(T); ok {
			return typed
		}
	}
	t.Fatalf("%s holds no %T", name, typed)
	return typed
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func container(job *batch.Job) core.Container { return job.Spec.Template.Spec.Containers[0] }

func flag(job *batch.Job, name string) string {
	for _, argument := range container(job).Args {
		if value, ok := strings.CutPrefix(argument, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}

// volumeOf finds the volume that is mounted at a file's parent folder.
func volumeOf(t *testing.T, job *batch.Job, file string) (core.Volume, core.VolumeMount) {
	t.Helper()
	for _, mount := range container(job).VolumeMounts {
		for _, volume := range job.Spec.Template.Spec.Volumes {
			if volume.Name == mount.Name && mount.MountPath == path.Dir(file) {
				return volume, mount
			}
		}
	}
	t.Fatalf("%s: %q is on no volume", job.Name, file)
	return core.Volume{}, core.VolumeMount{}
}

func TestDecodingIsStrict(t *testing.T) {
	text := read(t, "examples/kubernetes/study.yaml")
	for _, mistake := range []string{"paralelism:", "Parallelism:", "completions:"} {
		if _, err := decode(t, strings.Replace(text, "parallelism:", mistake, 1)); !runtime.IsStrictDecodingError(err) {
			t.Errorf("%s gave %v, want a strict decoding error", mistake, err)
		}
	}
}

func TestEveryShardHasAPodWithAGPU(t *testing.T) {
	job := load[*batch.Job](t, "study.yaml")
	want(t, "completionMode", ptr.Deref(job.Spec.CompletionMode, ""), batch.IndexedCompletion)
	want(t, "--shard", flag(job, "shard"), fmt.Sprintf("$(JOB_COMPLETION_INDEX)/%d", ptr.Deref(job.Spec.Completions, 0)))
	want(t, "--backend", flag(job, "backend"), "cuda")
	gpus := container(job).Resources.Limits["nvidia.com/gpu"]
	want(t, "GPUs", gpus.Value(), 1)
}

func TestTheStudySurvivesPreemptionAndALostNode(t *testing.T) {
	job := load[*batch.Job](t, "study.yaml")
	want(t, "podReplacementPolicy", ptr.Deref(job.Spec.PodReplacementPolicy, ""), batch.TerminatingOrFailed)
	want(t, "a podFailurePolicy, which the API server refuses beside that", job.Spec.PodFailurePolicy != nil, false)
	want(t, "each shard has retries for many evictions", ptr.Deref(job.Spec.BackoffLimitPerIndex, 0) >= 20, true)
	want(t, "a limit by which one shard stops the others", job.Spec.BackoffLimit != nil || job.Spec.MaxFailedIndexes != nil, false)
	pod := job.Spec.Template.Spec
	want(t, "restartPolicy", pod.RestartPolicy, core.RestartPolicyNever)
	want(t, "a grace period of 30 s or more", ptr.Deref(pod.TerminationGracePeriodSeconds, 0) >= 30, true)
	want(t, "a command in place of the image's entry point, which gets the signal", len(container(job).Command), 0)
}

func TestThreadsFollowTheCPURequest(t *testing.T) {
	for _, name := range []string{"study.yaml", "report.yaml"} {
		c := container(load[*batch.Job](t, name))
		want(t, name+": a request for CPUs", c.Resources.Requests.Cpu().IsZero(), false)
		want(t, name+": GOMAXPROCS is that request", slices.ContainsFunc(c.Env, func(v core.EnvVar) bool {
			from := ptr.Deref(v.ValueFrom, core.EnvVarSource{}).ResourceFieldRef
			return v.Name == "GOMAXPROCS" && from != nil && from.Resource == "requests.cpu" && from.Divisor.IsZero()
		}), true)
	}
}

func TestShardsAndReportShareAFolder(t *testing.T) {
	study, report := load[*batch.Job](t, "study.yaml"), load[*batch.Job](t, "report.yaml")
	claim := load[*core.PersistentVolumeClaim](t, "volume.yaml")
	want(t, "ReadWriteMany", slices.Contains(claim.Spec.AccessModes, core.ReadWriteMany), true)
	out := flag(study, "out")
	want(t, "the report's arguments", strings.Join(container(report).Args, " "), "report "+out)
	want(t, "the report's image", container(report).Image, container(study).Image)
	for _, job := range []*batch.Job{study, report, load[*batch.Job](t, "volume.yaml")} {
		volume, mount := volumeOf(t, job, out)
		want(t, job.Name+"'s claim", ptr.Deref(volume.PersistentVolumeClaim, core.PersistentVolumeClaimVolumeSource{}),
			core.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name})
		want(t, job.Name+"'s mount is read-only", mount.ReadOnly, false)
	}
	want(t, "the image's home, which holds the driver's cache, is the volume",
		strings.Contains(read(t, "Dockerfile.cuda"), "\nENV HOME="+path.Dir(out)+"\n"), true)
	volume, _ := volumeOf(t, study, container(study).Args[1])
	want(t, "the study's file comes from a ConfigMap", volume.ConfigMap != nil, true)
}

func TestPodsAreRestricted(t *testing.T) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		t.Fatal(err)
	}
	restricted := api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}
	for _, name := range []string{"study.yaml", "report.yaml"} {
		job := load[*batch.Job](t, name)
		pod := job.Spec.Template
		if result := policy.AggregateCheckResults(evaluator.EvaluatePod(restricted, &pod.ObjectMeta, &pod.Spec)); !result.Allowed {
			t.Fatalf("%s: %s", name, result.ForbiddenDetail())
		}
		want(t, name+": readOnlyRootFilesystem", ptr.Deref(container(job).SecurityContext.ReadOnlyRootFilesystem, false), true)
		security := pod.Spec.SecurityContext
		user := fmt.Sprintf("\nUSER %d:%d\n", ptr.Deref(security.RunAsUser, 0), ptr.Deref(security.FSGroup, 0))
		want(t, name+": the user and the volume's group are the image's", strings.Contains(read(t, "Dockerfile.cuda"), user), true)
	}
}
