package stats

import (
	"strconv"

	"gonum.org/v1/gonum/stat/distuv"
)

// studentCritical is the t that 5% of the samples of n normal values exceed in size.
func studentCritical(n int) float64 { return portable(student(n).Quantile(0.975)) }

// studentTails is the share of the samples of n normal values that exceed a positive t in size.
func studentTails(t float64, n int) float64 { return portable(2 * student(n).Survival(t)) }

func student(n int) distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: float64(n - 1)} }

// portable keeps six digits. The last bits of gonum's special functions, as of math.Exp, depend on the processor.
func portable(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 5, 64), 64) // what FormatFloat wrote always parses
	return rounded
}
