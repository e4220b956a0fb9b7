package gym

import (
	"context"
	"encoding/binary"
	"image"
	"math"

	"github.com/rltrain/rltrain/envs/host"
)

const (
	pictureHeaderSize = 16 // a uint32 each for the width and the height, and a float64 for the frame rate
	maxPictureSize    = pictureHeaderSize + 3*host.MaxPictureSide*host.MaxPictureSide
)

// drawnBatch is a batch whose first environment was made to be drawn.
type drawnBatch struct{ *batch }

var _ host.Renderer = drawnBatch{}

func (b drawnBatch) Render(ctx context.Context) (picture *image.RGBA, framesPerSecond float64, err error) {
	err = b.exchange(ctx, call{
		kind: kindRender, rowLimit: maxPictureSize,
		send: func(w *worker, request []byte) ([]byte, bool) { return request, w.first == 0 },
		receive: func(_ *worker, reply []byte) (err error) {
			picture, framesPerSecond, err = decodePicture(reply)
			return err
		},
	})
	return picture, framesPerSecond, err
}

// decodePicture reads a header, and then a byte each of red, green and blue for every pixel, row by row.
func decodePicture(reply []byte) (*image.RGBA, float64, error) {
	if len(reply) < pictureHeaderSize {
		return nil, 0, errDamaged
	}
	width, height := int(binary.NativeEndian.Uint32(reply)), int(binary.NativeEndian.Uint32(reply[4:]))
	rate, rgb := math.Float64frombits(binary.NativeEndian.Uint64(reply[8:])), reply[pictureHeaderSize:]
	if min(width, height) < 1 || max(width, height) > host.MaxPictureSide || len(rgb) != 3*width*height {
		return nil, 0, errDamaged
	}
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		copy(picture.Pix[4*i:], rgb[3*i:][:3])
		picture.Pix[4*i+3] = math.MaxUint8
	}
	return picture, rate, nil
}
