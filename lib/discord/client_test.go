package discord

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"guildpipe/lib/snowflake"
)

const testToken = "secret-token"

// script is a Discord that answers in memory, so that a test can run on the
// clock of testing/synctest and check waits exactly.
type script struct {
	answer func(n int, w http.ResponseWriter, r *http.Request)
	start  time.Time

	mu    sync.Mutex
	times []time.Duration // of each request, from the start
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	n := len(s.times)
	s.times = append(s.times, time.Since(s.start))
	s.mu.Unlock()
	w := httptest.NewRecorder()
	s.answer(n, w, r)
	return w.Result(), r.Context().Err()
}

func scripted(rate float64, answer func(n int, w http.ResponseWriter, r *http.Request)) (*Client, *script) {
	s := &script{answer: answer, start: time.Now()}
	c := New(Config{API: &url.URL{Scheme: "http", Host: "127.0.0.1:1"}, Token: testToken, Rate: rate,
		Timeout: 15 * time.Second, RetryWait: time.Second, MaxWait: time.Minute})
	c.transport = s
	return c, s
}

func reply(w http.ResponseWriter, status int, body string, headers ...string) {
	for i := 0; i < len(headers); i += 2 {
		w.Header().Set(headers[i], headers[i+1])
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func page(t *testing.T, c *Client, channel snowflake.ID) error {
	_, err := c.Messages(t.Context(), channel, 0, false, nil)
	return err
}

func TestA429IsNeverRetriedEarly(t *testing.T) {
	for name, c := range map[string]struct {
		body    string
		headers []string
		wait    time.Duration
		global  bool
	}{
		"user":             {`{"retry_after":2.5,"global":false}`, nil, 2500 * time.Millisecond, false},
		"shared":           {`{"retry_after":9}`, []string{"X-RateLimit-Scope", "shared", "X-RateLimit-Remaining", "3", "X-RateLimit-Reset-After", "1"}, 9 * time.Second, false},
		"global by body":   {`{"retry_after":3,"global":true}`, nil, 3 * time.Second, true},
		"global by header": {`{}`, []string{"X-RateLimit-Scope", "global", "Retry-After", "4"}, 4 * time.Second, true},
		"from the edge":    {`error code: 1015`, []string{"Retry-After", "5"}, 5 * time.Second, true},
		"with no wait":     {`{"retry_after":-1}`, nil, time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, s := scripted(0, func(n int, w http.ResponseWriter, _ *http.Request) {
					if n == 0 {
						reply(w, 429, c.body, c.headers...)
					} else {
						reply(w, 200, "[]")
					}
				})
				first := make(chan error)
				go func() { first <- page(t, client, "1") }()
				synctest.Wait()
				if err := errors.Join(page(t, client, "2"), <-first); err != nil {
					t.Fatal(err)
				}
				want := []time.Duration{0, 0, c.wait}
				if c.global {
					want[1] = c.wait
				}
				if fmt.Sprint(s.times) != fmt.Sprint(want) {
					t.Errorf("requests went at %v, want %v", s.times, want)
				}
			})
		})
	}
}

func TestALongWaitFailsAtOnceUntilItIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(50, func(n int, w http.ResponseWriter, _ *http.Request) {
			if n == 0 {
				reply(w, 429, `{"retry_after":1800}`)
			} else {
				reply(w, 200, "null")
			}
		})
		for range 2 {
			err := page(t, c, "1")
			if wait, ok := errors.AsType[*WaitError](err); !ok || time.Until(wait.Until) != 30*time.Minute || IsFatal(err) {
				t.Fatalf("got %v", err)
			}
		}
		other := page(t, c, "2")
		time.Sleep(30 * time.Minute)
		if err := errors.Join(other, page(t, c, "1")); err != nil || len(s.times) != 3 {
			t.Errorf("%v after requests at %v", err, s.times)
		}
	})
}

func TestRoutesThatShareAHashShareABucketInEachChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(0, func(n int, w http.ResponseWriter, r *http.Request) {
			body, remaining := "[]", "1"
			if r.URL.RawQuery == "" {
				body = "{}"
			}
			if n == 1 {
				remaining = "0"
			}
			reply(w, 200, body, "X-RateLimit-Bucket", "h", "X-RateLimit-Remaining", remaining, "X-RateLimit-Reset-After", "1.999")
		})
		first := page(t, c, "1")
		_, exhausting := c.Message(t.Context(), "1", "9", nil)
		if err := errors.Join(first, exhausting, page(t, c, "2"), page(t, c, "1")); err != nil || fmt.Sprint(s.times) != "[0s 0s 0s 2s]" {
			t.Errorf("%v after requests at %v", err, s.times)
		}
	})
}

func TestNoSecondHoldsMoreThanTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(50, func(n int, w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Duration(n*37%300) * time.Millisecond)
			reply(w, 200, "[]")
		})
		var group sync.WaitGroup
		for i := range 1000 {
			group.Go(func() {
				if err := page(t, c, snowflake.FromInt(int64(i+1))); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		for i, at := range s.times[50:] {
			if at-s.times[i] < time.Second {
				t.Fatalf("51 requests went between %v and %v", s.times[i], at)
			}
		}
		if last := s.times[999]; last > 22*time.Second {
			t.Errorf("1000 requests took %v", last)
		}
	})
}

func TestAnUrgentChannelIsNotSlowedByACrowd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(50, func(_ int, w http.ResponseWriter, _ *http.Request) {
			time.Sleep(60 * time.Millisecond)
			reply(w, 200, "[]")
		})
		var crowd sync.WaitGroup
		for i := range 500 {
			crowd.Go(func() { _ = page(t, c, snowflake.FromInt(int64(i+2))) })
		}
		synctest.Wait()
		for range 25 {
			if _, err := c.Messages(t.Context(), "1", 0, true, nil); err != nil {
				t.Error(err)
			}
		}
		if took := time.Since(s.start); took > 5*time.Second {
			t.Errorf("25 urgent pages took %v", took)
		}
		crowd.Wait()
	})
}

func TestRetriesAreBoundedAndGrow(t *testing.T) {
	for name, c := range map[string]struct {
		status   int
		body     string
		attempts int
	}{
		"500":       {500, `{"message":"oops ` + testToken + `"}`, 4},
		"HTML":      {200, "<html>", 4},
		"cut":       {200, `[{"id":"1"`, 4},
		"nested":    {200, strings.Repeat("[", 1<<20), 4},
		"stall":     {0, "", 4},
		"too large": {200, strings.Repeat(" ", maxBody+1), 1},
		"redirect":  {302, "", 1},
		"refused":   {403, `{"code":50001}`, 1},
		"throttled": {429, `{"retry_after":1}`, maxThrottles},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, s := scripted(0, func(_ int, w http.ResponseWriter, r *http.Request) {
					if c.status == 0 {
						<-r.Context().Done()
						return
					}
					reply(w, c.status, c.body, "Location", "/elsewhere")
				})
				err := page(t, client, "1")
				if err == nil || len(s.times) != c.attempts || strings.Contains(err.Error(), testToken) || strings.Contains(err.Error(), "127.0.0.1") {
					t.Fatalf("%v after requests at %v", err, s.times)
				}
				if c.attempts == 4 && (s.times[1] < time.Second || s.times[3]-s.times[2] < 4*time.Second) {
					t.Errorf("the waits did not grow: %v", s.times)
				}
			})
		})
	}
}

func TestARefusedTokenIsNotSentAgain(t *testing.T) {
	c, s := scripted(0, func(_ int, w http.ResponseWriter, _ *http.Request) { reply(w, 401, `{"code":0}`) })
	if first, second := page(t, c, "1"), page(t, c, "2"); !IsFatal(first) || !IsFatal(second) || len(s.times) != 1 {
		t.Errorf("got %v, then %v, in %d requests", first, second, len(s.times))
	}
}

func TestTheGuardIsAskedBeforeEachAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(0, func(_ int, w http.ResponseWriter, _ *http.Request) { reply(w, 500, "") })
		denied := errors.New("denied")
		_, err := c.Messages(t.Context(), "1", 0, false, func(context.Context) error {
			if len(s.times) > 0 {
				return denied
			}
			return nil
		})
		if !errors.Is(err, denied) || len(s.times) != 1 {
			t.Errorf("got %v after %d requests", err, len(s.times))
		}
	})
}

func TestFilesComeOnlyFromDiscordAndWithoutTheToken(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://cdn.discordapp.com/a":         true,
		"https://MEDIA.discordapp.net/a":       true,
		"http://127.0.0.1:1/a":                 true,
		"http://127.0.0.1:2/a":                 false,
		"http://cdn.discordapp.com/a":          false,
		"https://cdn.discordapp.com:8443/a":    false,
		"https://cdn.discordapp.com.example/a": false,
		"https://cdn.discordapp.com@example/a": false,
		"file:///a":                            false,
	} {
		// Each answer comes from memory: nothing is dialled.
		c, s := scripted(0, func(_ int, w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				t.Errorf("%s got the token", r.URL)
			}
			if r.URL.Path == "/moved" {
				reply(w, 302, "", "Location", address)
			}
		})
		for _, start := range []string{address, "http://127.0.0.1:1/moved"} {
			response, err := c.Download(t.Context(), start)
			if err == nil {
				_ = response.Body.Close()
			}
			if errors.Is(err, ErrForeignHost) == allowed {
				t.Errorf("%s, starting from %s: %v", address, start, err)
			}
		}
		if !allowed && len(s.times) != 1 {
			t.Errorf("%s was requested", address)
		}
	}
}

func FuzzRetryAfter(f *testing.F) {
	f.Add(`{"retry_after":1.5}`, "2")
	f.Add(`{"retry_after":1e400}`, "NaN")
	f.Add("<html>", "Sat, 02 Jan 2027 10:00:00 GMT")
	f.Fuzz(func(t *testing.T, body, header string) {
		if wait, _ := (answer{body: body, header: http.Header{"Retry-After": {header}}}).retryAfter(time.Now()); wait <= 0 {
			t.Errorf("a 429 would be retried after %v", wait)
		}
	})
}
