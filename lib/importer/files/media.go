package files

import (
	"path"
	"slices"
	"strings"

	"guildpipe/lib/importer"
)

// withoutMedia leaves out the folder NAME_Files beside an export NAME. It holds
// the downloaded attachments, which anyone in the channel could have written.
func (j *job) withoutMedia(files []importer.File) []importer.File {
	owners, media := map[string][]importer.File{}, map[string]bool{}
	for _, f := range files {
		dir := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(f.Path), ".gz"), ".zst") + "_files"
		owners[dir] = append(owners[dir], f)
	}
	return slices.DeleteFunc(files, func(f importer.File) bool {
		for dir := path.Dir(strings.ToLower(f.Path)); path.Dir(dir) != dir; dir = path.Dir(dir) {
			if media[dir] || slices.ContainsFunc(owners[dir], j.isExport) {
				media[dir] = true
				return true
			}
		}
		return false
	})
}

func (j *job) isExport(f importer.File) bool {
	k, err := j.sniff(f)
	return err == nil && (k == export || k == htmlPage || k == exportedCSV || k == exportedText)
}
