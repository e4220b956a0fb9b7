package learn

// Replayer is Seeds that remember their latest steps, in a buffer too large to copy. A Snapshot leaves it out.
//
// A seed's records are numbered from 0 through the whole run. Once an iteration stands, its records never change. They
// are float32s, whose meaning only the learner knows.
type Replayer interface {
	// RecordWidth is how many numbers a record has.
	RecordWidth() int
	// Remembered is the records from first up to end that the seed needs to go on, by its place among these seeds. Neither
	// ever falls. After a Restore, they are those that WriteRecords must be given before the next iteration.
	Remembered(seed int) (first, end int64)
	// ReadRecords fills data with the seed's whole records from the given one on, and WriteRecords is the reverse.
	ReadRecords(seed int, first int64, data []byte) error
	WriteRecords(seed int, first int64, data []byte) error
}
