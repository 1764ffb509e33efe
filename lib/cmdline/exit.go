package cmdline

import (
	"errors"
	"fmt"
)

// Code is a process's exit status.
type Code int

// The exit codes.
const (
	Done        Code = 0
	Failed      Code = 1
	Usage       Code = 2
	Degraded    Code = 3
	StartOver   Code = 4
	Interrupted Code = 130
)

const exitCodes = `Exit status: 0 done, 1 failed, 2 usage, 3 finished but something was rejected or
recorded as a failure, or a check failed, 4 start over (merge needs --replace, or
query changes a full copy), 130 interrupted.`

// ErrDegraded ends a command with exit status 3. Returned bare, it prints
// nothing, for a command that has already said what went wrong.
var ErrDegraded = WithCode(errors.New("finished with problems"), Degraded)

type codedError struct {
	error
	code Code
}

func (e *codedError) Unwrap() error { return e.error }

// WithCode returns err with the exit status that it calls for.
func WithCode(err error, code Code) error {
	if err == nil {
		return nil
	}
	return &codedError{err, code}
}

// Usagef reports a mistake on the command line.
func Usagef(format string, args ...any) error { return WithCode(fmt.Errorf(format, args...), Usage) }

// Finish returns err if there is one, and otherwise ErrDegraded if degraded.
func Finish(degraded bool, err error) error {
	if err == nil && degraded {
		return ErrDegraded
	}
	return err
}

func codeOf(err error) Code {
	if coded, ok := errors.AsType[*codedError](err); ok {
		return coded.code
	}
	if err != nil {
		return Failed
	}
	return Done
}
