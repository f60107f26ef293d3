use std::net::SocketAddr;

use tokio::net::TcpSocket;

/// Several sockets may share the port, so one can keep it while another listens, or does not.
pub fn bind(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseport(true).unwrap();
    socket.bind(address).unwrap();
    socket
}
