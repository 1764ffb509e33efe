package publication_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/message"
	"guildpipe/lib/publication"
)

func TestTheTablesAreTheArchives(t *testing.T) {
	d, err := archive.Open(t.Context(), filepath.Join(t.TempDir(), "archive.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	for _, table := range publication.Tables {
		var got, want []string
		for _, c := range table.Columns {
			fallback := ""
			if c.Default != nil {
				fallback = map[publication.Type]string{publication.Text: "'" + c.Default.Text + "'", publication.Integer: "0"}[c.Type]
			}
			got = append(got, fmt.Sprintln(c.Name, c.Type == publication.Integer, c.Nullable, fallback, slices.Index(table.Key, c.Name)+1))
		}
		err := d.Read(t.Context(), func(tx *db.Tx) error {
			return tx.Get(`SELECT name, type = 'INTEGER', NOT "notnull" AND NOT pk, coalesce(dflt_value, ''), pk FROM pragma_table_info(?)`, table.Name).
				Each(func(rows *sql.Rows) error {
					var name, fallback, key string
					var integer, nullable bool
					err := rows.Scan(&name, &integer, &nullable, &fallback, &key)
					want = append(want, fmt.Sprintln(name, integer, nullable, fallback, key))
					return err
				})
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v\n%v\n%v", table.Name, err, got, want)
		}
	}
}

func TestARowEncodesAsTheStandardLibraryWould(t *testing.T) {
	const awkward = "<a href=\"x\">\u2028\x00\t\\é"
	row := publication.Messages.NewRow()
	row.SetText("content", awkward)
	row.SetInt("message_type", -3)
	object := map[string]any{}
	for i, column := range row.Table.Columns {
		switch value := row.Values[i]; {
		case value.Null:
			object[column.Name] = nil
		case column.Type == publication.Integer:
			object[column.Name] = value.Int
		default:
			object[column.Name] = value.Text
		}
	}
	want, err := json.Marshal(object)
	typed := message.Row{Content: awkward, Type: -3, Parts: message.NoParts}
	if err != nil || string(row.AppendJSON(nil)) != string(want) || string(typed.AppendJSON(nil)) != string(want) {
		t.Errorf("%v\n%s\n%s\n%s", err, want, row.AppendJSON(nil), typed.AppendJSON(nil))
	}
}
