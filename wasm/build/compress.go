package main

import (
	"bytes"

	"github.com/klauspost/compress/zstd"
)

// returnAddressPrefix is the instruction sequence that precedes the five-byte return address of every call.
var returnAddressPrefix = []byte{byte(globalSet), 0, byte(localGet), 1, byte(i64Const)}

// compressModule filters module in place and compresses it; web/assets/static/program.js is the decoder.
//
// Return addresses are unique, but their differences repeat, so each is delta-encoded bytewise against the previous
// one, as in xz's branch filters. The filter is reversible even where the prefix matches other data.
func compressModule(module []byte) ([]byte, error) {
	var previous [5]byte
	for remaining := module; ; remaining = remaining[len(previous):] {
		if _, remaining, _ = bytes.Cut(remaining, returnAddressPrefix); len(remaining) < len(previous) {
			break
		}
		for i, b := range remaining[:len(previous)] {
			remaining[i], previous[i] = b-previous[i], b
		}
	}
	encoder, err := zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(32<<20), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(module, nil), nil
}
