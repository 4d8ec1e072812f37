import { useState } from "react";

interface Customer {
  name: string;
  email?: string;
}

interface Order {
  id: number;
  customer: Customer;
  total: number;
  note: string;
}

type Props = { order: Order };

export function OrderRow({ order }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <tr onClick={() => setOpen(!open)}>
      <td>{order.id}</td>
      <td>{order.total}</td>
      <td>{order.customer.name}</td>
      <td>{open ? order.note : "…"}</td>
    </tr>
  );
}
