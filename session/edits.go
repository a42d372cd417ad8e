package session

import "github.com/glassnet/glassnet/notebook"

// editAndRunCell applies a user's edit to c and enqueues a run.
func (s *session) editAndRunCell(c *cell, source string) error {
	s.setCellSource(c, source)
	return s.enqueueJob(&job{cell: c, inspectsPlan: true})
}

func (s *session) setControl(id int, label, value string) error {
	c, err := s.getCodeCell(id)
	if err != nil {
		return err
	}
	source, err := notebook.SetControl(c.source, label, value)
	if err != nil || source == c.source {
		return err
	}
	return s.editAndRunCell(c, source)
}

// setCellSource updates c.source and sends the edit to the page.
func (s *session) setCellSource(c *cell, source string) {
	if source != c.source {
		s.outbox = append(s.outbox, editMessage{"edit", c.id, c.source, source})
		c.source = source
		s.markStaleCells()
	}
}
