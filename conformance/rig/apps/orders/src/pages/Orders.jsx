import { useEffect, useState } from "react";
import { OrderRow } from "../components/OrderRow.tsx";

export function Orders() {
  const [orders, setOrders] = useState([]);
  useEffect(
    () =>
      void fetch("/api/orders")
        .then((r) => r.json())
        .then(setOrders),
    [],
  );
  return (
    <table>
      <tbody>
        {orders.map((order) => (
          <OrderRow key={order.id} order={order} />
        ))}
      </tbody>
    </table>
  );
}
