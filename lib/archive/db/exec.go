package db

import (
	"database/sql/driver"
	"errors"
)

// execer runs statements that return no rows. It goes to the driver itself,
// because database/sql copies every value on its way there, and that is a tenth
// of a load's time.
type execer struct {
	statements map[string]driver.Stmt
	values     []driver.NamedValue
}

// Exec runs one statement and returns the number of rows that it changed.
func (tx *Tx) Exec(query string, args ...any) (changed int64, err error) {
	if err := tx.ctx.Err(); err != nil {
		return 0, err
	}
	e := &tx.db.execer
	e.values = e.values[:0]
	defer func() { clear(e.values) }() // They would keep a batch's memory alive.
	for i, arg := range args {
		if arg, err = driver.DefaultParameterConverter.ConvertValue(arg); err != nil {
			return 0, err
		}
		e.values = append(e.values, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	err = tx.db.conn.Raw(func(conn any) (err error) {
		statement, cached := e.statements[query]
		if !cached {
			if statement, err = conn.(driver.Conn).Prepare(query); err != nil { //nolint:errcheck // Raw's contract.
				return err
			}
			if len(e.statements) < maxStatements {
				e.statements[query] = statement
			} else {
				defer statement.Close() // It repeats the statement's error.
			}
		}
		result, err := statement.(driver.StmtExecContext).ExecContext(tx.statementContext(), e.values) //nolint:errcheck // Ours is one.
		if err == nil {
			changed, err = result.RowsAffected()
		}
		return err
	})
	return changed, err
}

// Do is Exec for a caller that does not need the count.
func (tx *Tx) Do(query string, args ...any) error {
	_, err := tx.Exec(query, args...)
	return err
}

func (e *execer) close() error {
	var errs []error
	for _, statement := range e.statements {
		errs = append(errs, statement.Close())
	}
	clear(e.statements)
	return errors.Join(errs...)
}
