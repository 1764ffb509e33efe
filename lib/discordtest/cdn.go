package discordtest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"guildpipe/lib/snowflake"
)

// File is an attachment.
type File struct {
	Name string
	Type string // the declared content type; may be empty
	Body string

	Size     int    // the declared size, if not the body's
	ServedAs string // the CDN's Content-Type, if not Type
	URL      string // an address to give out in place of a signed one
}

// TextFile returns a plain text attachment.
func TextFile(name, body string) File {
	return File{Name: name, Type: "text/plain; charset=utf-8", Body: body}
}

type file struct {
	File
	id int64
}

// AttachmentID returns the id of the message's i-th file, counting from 0.
func (m *Message) AttachmentID(i int) snowflake.ID { return snowflake.FromInt(m.files[i].id) }

// SetFileBody changes what the CDN serves for the message's i-th file.
func (m *Message) SetFileBody(i int, body string) {
	s := m.Channel.s
	defer s.lock()()
	f := m.files[i]
	f.Size, f.Body = cmp.Or(f.Size, len(f.Body)), body
	s.files[f.id] = f
}

// ExpireURLs ends the life of every attachment URL given out so far.
func (s *Server) ExpireURLs() { s.expiredBelow.Store(s.signatures.Load() + 1) }

// signature starts with its serial number, so that no two fetches of a message
// give the same URL.
func signature(attachment, expiry int64, serial uint64) string {
	sum := mix(uint64(attachment) ^ mix(uint64(expiry)^mix(serial)))
	return fmt.Sprintf("%016x%016x%016x%016x", serial, sum, mix(sum), mix(sum+1))
}

func (c *Channel) appendAttachment(b []byte, f *file) []byte {
	address := f.URL
	if address == "" {
		now := time.Now()
		expiry := now.Add(cmp.Or(c.s.options.URLLifetime, 24*time.Hour)).Unix()
		address = fmt.Sprintf("http://%s/attachments/%s/%d/%s?ex=%x&is=%x&hm=%s&", c.s.host, c.ID, f.id,
			url.PathEscape(f.Name), expiry, now.Unix(), signature(f.id, expiry, c.s.signatures.Add(1)))
	}
	b = appendString(put(b, `{"id":"`, strconv.FormatInt(f.id, 10), `","filename":`), f.Name)
	b = put(b, `,"size":`, strconv.Itoa(cmp.Or(f.Size, len(f.Body))))
	b = appendString(put(appendString(put(b, `,"url":`), address), `,"proxy_url":`), address)
	if f.Type != "" {
		b = appendString(put(b, `,"content_type":`), f.Type)
	}
	return append(b, '}')
}

func (s *Server) download(r *http.Request) reply {
	gone := reply{status: http.StatusNotFound, contentType: "text/plain", body: []byte("This content is no longer available.")}
	query := r.URL.Query()
	id := snowflake.ID(r.PathValue("attachment")).Int()
	expiry, _ := strconv.ParseInt(query.Get("ex"), 16, 64) // A bad number fails the signature.
	given := query.Get("hm")
	serial, _ := strconv.ParseUint(given[:min(16, len(given))], 16, 64)
	if given != signature(id, expiry, serial) || expiry < time.Now().Unix() || serial < s.expiredBelow.Load() {
		return gone
	}
	f := s.files[id]
	if c := s.channels[snowflake.ID(r.PathValue("channel"))]; f == nil && c != nil {
		if m := c.find(id - 1); m != nil && len(m.files) > 0 {
			f = m.files[0]
		}
	}
	if f == nil {
		return gone
	}
	return reply{status: http.StatusOK, contentType: cmp.Or(f.ServedAs, f.Type, "text/plain"), body: []byte(f.Body)}
}
