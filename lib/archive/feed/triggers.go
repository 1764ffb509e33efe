package feed

import (
	"fmt"
	"strings"
)

type trigger struct{ name, sql string }

// nowMillis works in every SQLite that can open the archive, as a trigger must.
const nowMillis = `CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)`

const intoLog = `INSERT INTO change_log (table_name, op, row_key, recorded_at_ms) `

// triggers returns the three triggers of a table that has the given columns.
// Install compares their text, so a change here begins a new generation.
func (t Table) triggers(columns []string) []trigger {
	quoted := func(op Op) string { return "'" + string(op) + "'" }
	entry := func(op, row string) string {
		return fmt.Sprintf(`'%s', %s, json_array(%s), %s`, t, op, columnList(row+".", t.key()), nowMillis)
	}
	differ := func(names []string) string {
		return fmt.Sprintf(`(%s) IS NOT (%s)`, columnList("OLD.", names), columnList("NEW.", names))
	}
	create := func(suffix, event, when, body string) trigger {
		name := fmt.Sprintf("change_feed_%s_%s", t, suffix)
		return trigger{name, fmt.Sprintf("CREATE TRIGGER %s AFTER %s ON %s%s\nBEGIN %s; END", name, event, t, when, body)}
	}
	moved := differ(t.key())
	return []trigger{
		create("ai", "INSERT", "", intoLog+`VALUES (`+entry(quoted(Insert), "NEW")+`)`),
		create("ad", "DELETE", "", intoLog+`VALUES (`+entry(quoted(Delete), "OLD")+`)`),
		create("au", "UPDATE", " WHEN "+differ(columns),
			intoLog+`SELECT `+entry(quoted(Delete), "OLD")+` WHERE `+moved+";\n"+
				intoLog+`VALUES (`+entry(`CASE WHEN `+moved+` THEN `+quoted(Insert)+` ELSE `+quoted(Update)+` END`, "NEW")+`)`),
	}
}

// columnList quotes names, which may be those of columns that a user added.
func columnList(prefix string, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = prefix + `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ", ")
}
