package bus

import "context"

// Delete drops one message, unless it is gone already.
func (b *Bus) Delete(ctx context.Context, name string, seq uint64) error {
	stream, err := b.stream(ctx, name)
	if err != nil {
		return err
	}
	if _, found, err := stored(stream.GetMsg(ctx, seq)); !found {
		return err
	}
	return stream.DeleteMsg(ctx, seq)
}
