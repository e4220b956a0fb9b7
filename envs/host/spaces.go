package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Spaces is what a policy takes and gives. Run directories and ONNX files hold it as JSON.
type Spaces struct {
	Observation Space `json:"observation"`
	Action      Space `json:"action"`
	// Masked is whether each observation comes with the choices that are allowed.
	Masked bool `json:"masked,omitempty"`
	// MaskFrom is where a gym: environment has it: "method", "observation", or else empty for info.
	MaskFrom string `json:"mask_from,omitempty"`
}

// The types of spaces, as Gymnasium names them.
const (
	Box           = "Box"
	Discrete      = "Discrete"
	MultiDiscrete = "MultiDiscrete"
	MultiBinary   = "MultiBinary"
	Dict          = "Dict"
	Tuple         = "Tuple"
)

// Space is one of Gymnasium's. An observation is flattened as gymnasium.spaces.flatten does it: arrays in row-major
// order, each discrete number one-hot, and the parts one after another.
type Space struct {
	Type  string `json:"type"`
	Shape []int  `json:"shape,omitempty"` // of a Box, a MultiDiscrete or a MultiBinary; empty for a single number

	// Of a Box of actions, flattened. A side with no bound has the largest float32.
	Low     []float32 `json:"low,omitempty"`
	High    []float32 `json:"high,omitempty"`
	Integer bool      `json:"integer,omitempty"` // whether its actions are rounded, halves to even

	// Of each number of a Discrete or a MultiDiscrete: how many values it has, and the first. No Starts means zeros.
	Counts []int   `json:"counts,omitempty"`
	Starts []int64 `json:"starts,omitempty"`

	Keys  []string `json:"keys,omitempty"`  // of a Dict's parts
	Parts []Space  `json:"parts,omitempty"` // of a Dict or a Tuple
}

// The limits of spaces.
const (
	MaxWidth   = 1 << 22 // numbers in a flattened observation
	MaxColumns = 1 << 12 // numbers in an action
	MaxChoices = 1 << 16 // over all the numbers of an action
	MaxDepth   = 32      // of Dicts and Tuples within each other
	MaxText    = 1 << 19 // bytes of JSON
)

// ParseSpaces reads what Text wrote, and validates it.
func ParseSpaces(text string) (s Spaces, err error) {
	if len(text) > MaxText {
		return s, errLongText
	}
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return s, fmt.Errorf("the description of the spaces is damaged: %w", err)
	}
	return s, s.Validate()
}

var errLongText = fmt.Errorf("the description of the spaces takes more than the limit of %d bytes", MaxText)

// Text is the JSON of valid spaces. It is the same for the same spaces.
func (s Spaces) Text() string {
	text, _ := json.Marshal(s) // valid bounds are finite
	return string(text)
}

// Like is whether the spaces are the same, but for the rounding of their bounds.
func (s Spaces) Like(other Spaces) bool {
	if !slices.EqualFunc(s.Action.Low, other.Action.Low, SameBound) || !slices.EqualFunc(s.Action.High, other.Action.High, SameBound) {
		return false
	}
	other.Action.Low, other.Action.High = s.Action.Low, s.Action.High
	return s.Text() == other.Text()
}

// SameBound is whether two bounds are equal or neighbours. One that a float32 cannot hold is rounded inwards, and stored
// runs may have it rounded to the nearest.
func SameBound(a, b float32) bool { return math.Nextafter32(a, b) == b }

// Validate refuses spaces that cannot be trained on. The other methods take only those that pass.
func (s Spaces) Validate() error {
	if width, err := s.Observation.validate(0); err != nil {
		return fmt.Errorf("the observation space %w", err)
	} else if width == 0 {
		return errors.New("the observation space holds no number")
	}
	if err := s.Action.validateAction(); err != nil {
		return fmt.Errorf("the action space %w", err)
	}
	if s.Masked && s.Action.Type == Box {
		return errors.New("an action mask needs discrete actions, and the action space is a Box")
	}
	if len(s.Text()) > MaxText {
		return errLongText
	}
	return nil
}

var errWide = fmt.Errorf("flattens to more than the limit of %d numbers", MaxWidth)

func (s Space) validate(depth int) (width int, err error) {
	size := 1
	for _, n := range s.Shape {
		if n < 0 {
			return 0, fmt.Errorf("has the shape %v", s.Shape)
		}
		if n > MaxWidth || size*n > MaxWidth {
			return 0, errWide
		}
		size *= n
	}
	switch s.Type {
	case Box, MultiBinary:
		return size, nil
	case Discrete, MultiDiscrete:
		if len(s.Counts) != size || s.Type == Discrete && len(s.Shape) > 0 || len(s.Starts) != 0 && len(s.Starts) != size {
			return 0, fmt.Errorf("has %d counts and %d starts for a %s of %d numbers", len(s.Counts), len(s.Starts), s.Type, size)
		}
		for _, count := range s.Counts {
			if count < 1 {
				return 0, fmt.Errorf("has a number with %d values", count)
			}
			if width += min(count, MaxWidth+1); width > MaxWidth {
				return 0, errWide
			}
		}
		return width, nil
	case Dict, Tuple:
		return s.validateParts(depth)
	}
	return 0, fmt.Errorf("holds a %q; use Box, Discrete, MultiDiscrete, MultiBinary, Dict or Tuple", s.Type)
}

func (s Space) validateParts(depth int) (width int, err error) {
	if depth == MaxDepth {
		return 0, fmt.Errorf("is nested more than the limit of %d deep", MaxDepth)
	}
	if s.Type == Dict && len(s.Keys) != len(s.Parts) {
		return 0, fmt.Errorf("has %d keys for %d parts", len(s.Keys), len(s.Parts))
	}
	for _, part := range s.Parts {
		more, err := part.validate(depth + 1)
		if err != nil {
			return 0, err
		}
		if width += more; width > MaxWidth {
			return 0, errWide
		}
	}
	return width, nil
}

func (s Space) validateAction() error {
	if !slices.Contains([]string{Box, Discrete, MultiDiscrete, MultiBinary}, s.Type) {
		return fmt.Errorf("is a %q; use Box, Discrete, MultiDiscrete or MultiBinary", s.Type)
	}
	width, err := s.validate(0)
	switch {
	case err != nil:
		return err
	case width == 0:
		return errors.New("holds no number")
	case s.Columns() > MaxColumns:
		return fmt.Errorf("has %d numbers, and the limit is %d", s.Columns(), MaxColumns)
	case width > MaxChoices:
		return fmt.Errorf("has %d choices, and the limit is %d", width, MaxChoices)
	case s.Type != Box:
		return nil
	case len(s.Low) != width || len(s.High) != width:
		return fmt.Errorf("has %d lower and %d upper bounds for %d numbers", len(s.Low), len(s.High), width)
	}
	for i, low := range s.Low {
		if high := s.High[i]; !(low <= high) || low-low != 0 || high-high != 0 {
			return fmt.Errorf("has the bounds %v and %v for number %d", low, high, i)
		}
	}
	return nil
}

// Columns is how many numbers an action has.
func (s Space) Columns() int {
	size := 1
	for _, n := range s.Shape {
		size *= n
	}
	return size
}

// Choices is how many values each number of an action has, or nil for a Box.
func (s Space) Choices() []int {
	switch s.Type {
	case Box:
		return nil
	case MultiBinary:
		return slices.Repeat([]int{2}, s.Columns())
	}
	return s.Counts
}

// Bounds is the range of each number of an action. That of a discrete one starts at 0.
func (s Space) Bounds() (low, high []float32) {
	if s.Type == Box {
		return s.Low, s.High
	}
	for _, count := range s.Choices() {
		high = append(high, float32(count-1))
	}
	return make([]float32, len(high)), high
}

// CheckMask refuses one that leaves a number of the action without a choice.
func (s Spaces) CheckMask(mask []float32) error {
	for column, columns := 0, s.Action.Columns(); column < columns; column++ {
		count := 2
		if s.Action.Type != MultiBinary {
			count = s.Action.Counts[column]
		}
		switch {
		case slices.Contains(mask[:count], 1):
			mask = mask[count:]
		case s.Action.Type == Discrete:
			return errors.New("the action mask allows no action")
		default:
			return fmt.Errorf("the action mask allows no value for action[%d]", column)
		}
	}
	return nil
}

// MendMask allows everything in a mask that CheckMask refuses.
func (s Spaces) MendMask(mask []float32) {
	if s.CheckMask(mask) != nil {
		for i := range mask {
			mask[i] = 1
		}
	}
}

// MaskWidth is how many numbers a mask has, or 0 if there is none.
func (s Spaces) MaskWidth() (width int) {
	if s.Masked {
		for _, count := range s.Action.Choices() {
			width += count
		}
	}
	return width
}

// Width is how many numbers an observation flattens to.
func (s Space) Width() (width int) {
	switch s.Type {
	case Box, MultiBinary:
		return s.Columns()
	case Discrete, MultiDiscrete:
		for _, count := range s.Counts {
			width += count
		}
	default:
		for _, part := range s.Parts {
			width += part.Width()
		}
	}
	return width
}

// Path names a number of a flattened observation by the parts that lead to it, as in ["arm"][2].
func (s Space) Path(index int) string {
	if s.Type == Dict || s.Type == Tuple {
		for i, part := range s.Parts {
			if index < part.Width() {
				return "[" + s.label(i) + "]" + part.Path(index)
			}
			index -= part.Width()
		}
	}
	return fmt.Sprintf("[%d]", index)
}

func (s Space) label(part int) string {
	if s.Type == Dict {
		return strconv.Quote(s.Keys[part])
	}
	return strconv.Itoa(part)
}

// String is for messages. It leaves out a Box's bounds.
func (s Space) String() string {
	var items []string
	switch s.Type {
	case Box, MultiBinary:
		for _, n := range s.Shape {
			items = append(items, strconv.Itoa(n))
		}
	case Discrete, MultiDiscrete:
		for i, count := range s.Counts {
			if items = append(items, strconv.Itoa(count)); len(s.Starts) > 0 && s.Starts[i] != 0 {
				items[i] += fmt.Sprintf(" from %d", s.Starts[i])
			}
		}
	default:
		for i, part := range s.Parts {
			if items = append(items, part.String()); s.Type == Dict {
				items[i] = s.label(i) + ": " + items[i]
			}
		}
	}
	return s.Type + "(" + strings.Join(items, ", ") + ")"
}

// String is for messages.
func (s Spaces) String() string {
	text := fmt.Sprintf("observations %v, actions %v", s.Observation, s.Action)
	if s.Masked {
		text += " under a mask"
	}
	return text
}
