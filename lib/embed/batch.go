package embed

import (
	"context"
	"errors"
	"unicode/utf8"

	"guildpipe/lib/archive/vectors"
	"guildpipe/lib/text"
)

// shortest is the length below which a refused text is not cut further.
const shortest = 200

// Result is the vector of one text, or why the endpoint refuses that text.
type Result struct {
	Vector  vectors.Vector
	Refusal error
}

// Batch returns a result for each text. One text that the endpoint will not take
// costs the others nothing: the batch is split until it stands alone. An error
// means that the endpoint itself is failing.
func (c *Client) Batch(ctx context.Context, texts []string) ([]Result, error) {
	all, err := c.retrying(ctx, texts, blamesText)
	if err == nil {
		results := make([]Result, len(all))
		for i, v := range all {
			results[i].Vector = v
		}
		return results, nil
	}
	if !blamesText(err) {
		return nil, err
	}
	// The same status may mean a wrong model or a sick server. Then nothing succeeds.
	if _, err := c.Text(ctx, "hello"); err != nil {
		return nil, err
	}
	if len(texts) == 1 {
		result, err := c.alone(ctx, texts[0])
		return []Result{result}, err
	}
	first, err := c.Batch(ctx, texts[:len(texts)/2])
	if err != nil {
		return nil, err
	}
	second, err := c.Batch(ctx, texts[len(texts)/2:])
	return append(first, second...), err
}

// alone tries a text once more, then ever shorter beginnings of it, since a
// model's context is counted in tokens that only the endpoint knows.
func (c *Client) alone(ctx context.Context, whole string) (Result, error) {
	for length := min(utf8.RuneCountInString(whole), MaxCharacters); ; length /= 2 {
		all, err := c.retrying(ctx, []string{text.Head(whole, length)}, blamesText)
		switch {
		case err == nil:
			return Result{Vector: all[0]}, nil
		case !blamesText(err):
			return Result{}, err
		case length/2 < shortest:
			return Result{Refusal: err}, nil
		}
	}
}

func blamesText(err error) bool {
	refusal, answered := errors.AsType[*statusError](err)
	return answered && refusal.mayBeTheText()
}
