package db

import "errors"

// ReadBeside runs fn on a new read-only connection to the same file, so that it
// can run at the same time as tx. It may see later commits than tx does.
func (tx *Tx) ReadBeside(fn func(*Tx) error) error {
	d, err := Open(tx.ctx, tx.db.path, ReadOnly)
	if err != nil {
		return err
	}
	return errors.Join(d.Read(tx.ctx, fn), d.Close())
}
