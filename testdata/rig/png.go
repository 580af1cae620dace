package rig

import (
	"bytes"
	"image"
	"image/png"
	"math/rand/v2"
)

// PNG returns an image of noise whose file has a little more than size bytes.
func PNG(t T, size int) []byte {
	t.Helper()
	const width = 2000
	noise := image.NewGray(image.Rect(0, 0, width, size/width+1))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix) // never fails
	var file bytes.Buffer
	Check(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, noise))
	return file.Bytes()
}
