// Package worker is what a tail says about itself, under statekey.TailWorker.
//
// The state travels in the stream like any checkpoint, so a fresh one proves
// that the whole pipeline is moving, not only its first stage.
package worker

import (
	"encoding/json"
	"fmt"
	"time"
)

// Interval is the longest time between two reports of a running tail.
const Interval = 30 * time.Second

// Phase is what a tail is doing.
type Phase string

// The phases.
const (
	Connecting Phase = "connecting"  // no Gateway connection yet, or it was lost
	CatchingUp Phase = "catching_up" // taking events while REST fills a gap
	Live       Phase = "live"
	Narrowed   Phase = "narrowed" // live, but for some channels or none
	Stopped    Phase = "stopped"
	Failed     Phase = "failed"
	// Stale is never stored. It stands for a tail that has ceased to report:
	// it was killed, or a later stage is stuck.
	Stale Phase = "stale"
)

// State is one report. Its counts are those of the current run.
type State struct {
	Phase      Phase     `json:"state"`
	PID        int       `json:"pid"`
	StartedAt  time.Time `json:"started_at"`
	ReportedAt time.Time `json:"reported_at"`
	// LastEventAt is when the newest dispatch that was handled arrived.
	LastEventAt time.Time `json:"last_event_at,omitzero"`
	// RepairedAt is when the last whole catch-up or periodic repair began.
	RepairedAt time.Time `json:"repaired_at,omitzero"`
	// MembersIntent says whether joins, departures and profile changes arrive.
	MembersIntent bool `json:"members_intent"`

	Events    int64 `json:"events"`    // dispatches passed on
	Ignored   int64 `json:"ignored"`   // of a type that is not archived, or outside the run's filter
	Malformed int64 `json:"malformed"` // frames that could not be read
	Backlog   int   `json:"backlog"`   // received and waiting

	// Error is why the tail failed, or why it is connecting again.
	Error string `json:"error,omitzero"`
}

// Encode returns the value to store.
func (s State) Encode() (string, error) {
	value, err := json.Marshal(s)
	return string(value), err
}

// Parse reads a stored value as of now: a tail that claims to run, but has
// missed three reports, is Stale.
func Parse(value string, now time.Time) (State, error) {
	var s State
	if err := json.Unmarshal([]byte(value), &s); err != nil {
		return State{}, fmt.Errorf("read the tail's state: %w", err)
	}
	if s.Phase != Stopped && s.Phase != Failed && now.Sub(s.ReportedAt) > 3*Interval {
		s.Phase = Stale
	}
	return s, nil
}
