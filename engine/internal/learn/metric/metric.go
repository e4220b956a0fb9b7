// Package metric is the figures by which an evaluation judges a policy.
package metric

// A metric's name is one of the first two, or one of the prefixes and then a name from an environment's info.
const (
	Return      = "return"
	SuccessRate = "success_rate"
	Info        = "info/"  // the mean over the steps that reported it
	Final       = "final/" // the mean over episodes of its last value in each
)

// Logged begins the key under which a run logs an evaluation's Info and Final metrics, as in "eval/final/profit".
const Logged = "eval/"

// Share is what one episode adds to a metric. Count is 1, but for an Info metric, which counts steps.
type Share struct {
	Episode    int // from 0; two policies are compared episode by episode
	Sum, Count float64
}

// Sample has a share for each episode that has the metric, in the episodes' order.
type Sample []Share

// Mean is the metric's value, or NaN if no episode has it.
func (s Sample) Mean() float64 {
	var total Share
	for _, share := range s {
		total.Sum, total.Count = total.Sum+share.Sum, total.Count+share.Count
	}
	return total.Sum / total.Count
}
