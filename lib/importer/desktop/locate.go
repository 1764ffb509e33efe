package desktop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"guildpipe/lib/importer/httpcache"
)

// Locate returns the caches under dir, which is a client's profile folder or its
// cache. Without dir, it looks where Discord's builds keep their profiles.
func Locate(dir string) ([]string, error) {
	profiles := []string{dir}
	if dir == "" {
		profiles = usualProfiles()
	} else if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	var caches []string
	for _, profile := range profiles {
		for _, place := range []string{"Cache/Cache_Data", "Cache_Data", "Cache", "."} {
			if cache := filepath.Join(profile, place); httpcache.Is(cache) && !slices.Contains(caches, cache) {
				caches = append(caches, cache)
			}
		}
	}
	switch {
	case len(caches) > 0:
		return caches, nil
	case dir == "":
		return nil, errors.New("found no cache of Discord's desktop client; name its profile folder: crawl desktop DIR")
	}
	return nil, fmt.Errorf("%s holds no Simple or blockfile cache; give the client's profile folder, the one with Cache in it (for exports, use crawl files)", dir)
}

func usualProfiles() []string {
	var roots, profiles []string
	if config, err := os.UserConfigDir(); err == nil {
		roots = append(roots, config)
	}
	if home, err := os.UserHomeDir(); err == nil {
		roots = append(roots, filepath.Join(home, ".var/app/com.discordapp.Discord/config"), filepath.Join(home, "snap/discord/current/.config"))
	}
	for _, root := range roots {
		for _, build := range []string{"discord", "discordptb", "discordcanary"} {
			profiles = append(profiles, filepath.Join(root, build))
		}
	}
	return profiles
}
