package httpcache

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Bits of the response info's flags, and of its extra flags.
const (
	flagTruncated = 1 << 12
	flagHasExtra  = 1 << 31

	extraOriginalTime = 1 << 2
	extraZstd         = 1 << 4
)

// unixEpoch is 1970 in Chromium's clock, which counts microseconds from 1601.
const unixEpoch = 11644473600 * 1e6

var errTruncated = errors.New("the client did not finish downloading the response")

// Response is what the server answered. It has no headers: they may hold cookies.
type Response struct {
	Status int
	At     time.Time // when it was received
	Body   []byte    // decoded; only for status 200
}

func parseResponse(info, body []byte) (Response, error) {
	p := pickle{rest: info}
	p.next(4) // Its own size.
	flags, extra := le.Uint32(p.next(4)), uint32(0)
	if flags&flagHasExtra != 0 {
		extra = le.Uint32(p.next(4))
	}
	p.next(8)                                                                        // When the request was sent.
	r := Response{At: time.UnixMicro(int64(le.Uint64(p.next(8))) - unixEpoch).UTC()} //nolint:gosec // The field is signed.
	if extra&extraOriginalTime != 0 {
		p.next(8)
	}
	size := int64(le.Uint32(p.next(4)))
	if p.short || size > int64(len(p.rest)) {
		return r, errDamaged
	}
	lines := strings.Split(string(p.rest[:size]), "\x00")
	status := strings.Fields(lines[0])
	if len(status) < 2 || !strings.HasPrefix(status[0], "HTTP/") {
		return r, errDamaged
	}
	if r.Status, _ = strconv.Atoi(status[1]); r.Status != 200 {
		return r, nil
	}
	if flags&flagTruncated != 0 {
		return r, errTruncated
	}

	layers := encodings(lines[1:])
	if extra&extraZstd != 0 {
		layers = append(layers, "zstd")
	}
	for _, encoding := range slices.Backward(layers) {
		var err error
		if body, err = decode(encoding, body); err != nil {
			return r, err
		}
	}
	r.Body = body
	return r, nil
}

// pickle reads fixed-size fields. Past the end it gives zeros, and sets short.
type pickle struct {
	rest  []byte
	short bool
}

func (p *pickle) next(n int) []byte {
	if len(p.rest) < n {
		p.short = true
		return make([]byte, n)
	}
	field := p.rest[:n]
	p.rest = p.rest[n:]
	return field
}

// encodings lists the content encodings in the order in which they were applied.
func encodings(headers []string) []string {
	var list []string
	for _, header := range headers {
		if value, ok := strings.CutPrefix(strings.ToLower(header), "content-encoding:"); ok {
			list = append(list, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
		}
	}
	return list
}

func decode(encoding string, body []byte) ([]byte, error) {
	var r io.Reader
	var err error
	switch encoded := bytes.NewReader(body); encoding {
	case "identity":
		return body, nil
	case "gzip", "x-gzip":
		r, err = gzip.NewReader(encoded)
	case "deflate":
		r, err = zlib.NewReader(encoded)
	case "br":
		r = brotli.NewReader(encoded)
	case "zstd":
		var d *zstd.Decoder
		if d, err = zstd.NewReader(encoded, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxBody)); err == nil {
			defer d.Close()
		}
		r = d
	default:
		return nil, fmt.Errorf("the content encoding %q is not supported", encoding)
	}
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(r, MaxBody+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("decoding %s: %w", encoding, err)
	case len(body) > MaxBody:
		return nil, errTooLarge
	}
	return body, nil
}
