package scheduler

func (b *PDB) Allowed() int32 { return b.allowed }
