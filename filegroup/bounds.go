package filegroup

import "context"

// Bounds returns two rows: the least and the greatest value of each column in a base file, by its footer. A value is
// null where that does not say. Both rows are nil for a file that has no guide, or is so small that a scan costs no more.
func (f *Files) Bounds(ctx context.Context, group Group, file File) (least, greatest []byte, _ error) {
	if file.Guide == "" || file.Size <= smallBytes {
		return nil, nil, nil
	}
	c, err := f.openObject(ctx, group, file)
	if err != nil {
		return nil, nil, err
	}
	defer c.close()
	if c.file.Guide == "" { // a substitute
		return nil, nil, nil
	}
	parsed, _, err := openBase(c.object, file, smallBytes, 0)
	if err != nil {
		return nil, nil, c.explain(err)
	}
	for _, field := range f.schema.Fields {
		low, high := parsed.Bounds(field)
		least, greatest = append(least, low...), append(greatest, high...)
	}
	return least, greatest, nil
}
